#include "service/node/admission.h"

#include <algorithm>
#include <numeric>

namespace tidepool::jobs {
namespace {

using Reason = Waiting::Reason;

constexpr std::uint64_t least_limit_in_margins = 16;

/// The first domain in which `floor` is more than `available(domain)`.
template <class Available>
std::optional<Shortfall> lack_of(const Demand& floor, Available available) {
  for (const auto& [domain, bytes] : floor) {
    if (const Bytes there = available(domain); bytes > there) {
      return Shortfall{domain.name(), bytes, there};
    }
  }
  return std::nullopt;
}

/// One walk down the queue.
class Round {
 public:
  Round(std::span<const Contender> jobs, Capacity capacity) : jobs_(jobs), capacity_(std::move(capacity)) {
    for (const Contender& job : jobs) {
      if (job.running) {
        running_ = running_ + job.floor;
      }
    }
    behind_ = running_;
    strangers_ = capacity_.held - running_;
  }

  void skip_running(const Contender& job) { behind_ = behind_ - job.floor; }

  Verdict judge(std::size_t index) {
    const Contender& job = jobs_[index];
    if (const auto never = lack_of(job.floor, [&](const Domain& domain) { return limit(domain); })) {
      return {index, Reason::budget_too_small, *never};
    }
    const auto lack = lack_of(job.floor, [&](const Domain& domain) { return available(domain); });
    Verdict verdict{.job = index, .shortfall = lack ? *lack : first_figures(job.floor)};
    if (capacity_.slots == 0) {
      verdict.wait = Reason::job_slot;
      return verdict;
    }
    if (lack) {
      verdict.wait = Reason::memory;
      verdict.first_in_line =
          waiters_.empty() && lack_of(job.floor, [&](const Domain& domain) { return unheld(domain); });
    } else {
      pass_waiters(job, verdict);
    }
    if (verdict.wait) {
      waiters_.push_back({index, behind_, job.passes});
    } else {
      let_in(job, verdict);
    }
    return verdict;
  }

 private:
  struct Waiter {
    std::size_t job;
    /// The floors of the running jobs that are behind it in the order.
    Demand passers;
    std::uint32_t passes;
  };

  [[nodiscard]] Bytes limit(const Domain& domain) const { return capacity_.limits.of(domain); }
  [[nodiscard]] Bytes unheld(const Domain& domain) const { return limit(domain) - capacity_.held[domain]; }

  [[nodiscard]] Bytes margin(const Domain& domain) const {
    return domain.is_host() ? Bytes{} : margin_on_gpu(capacity_.gpu_margin, limit(domain));
  }

  [[nodiscard]] Bytes available(const Domain& domain) const {
    return unheld(domain) - (running_[domain] > Bytes{} ? margin(domain) : Bytes{});
  }

  [[nodiscard]] Shortfall first_figures(const Demand& floor) const {
    const Domain domain = floor.empty() ? Domain::host() : floor.begin()->first;
    return {domain.name(), floor[domain], available(domain)};
  }

  /// What one more passer may take and still leave room for `waiter`.
  [[nodiscard]] Bytes left_by(const Waiter& waiter, const Domain& domain) const {
    const Bytes floor = jobs_[waiter.job].floor[domain];
    if (floor == Bytes{}) {
      return limit(domain);
    }
    const Bytes beside = limit(domain) - floor - margin(domain);
    // Strangers that it cannot run beside have to leave first, so they take nothing from the passers.
    const bool may_stay = strangers_[domain] + floor <= limit(domain);
    return beside - (may_stay ? strangers_[domain] : Bytes{}) - waiter.passers[domain];
  }

  void pass_waiters(const Contender& job, Verdict& verdict) const {
    for (const Waiter& waiter : waiters_) {
      const auto lack = lack_of(job.floor, [&](const Domain& domain) { return left_by(waiter, domain); });
      if (!lack) {
        continue;
      }
      if (job.priority < jobs_[waiter.job].priority || waiter.passes >= free_passes) {
        verdict = {verdict.job, Reason::earlier_jobs, *lack, waiter.job};
        return;
      }
      verdict.passed.push_back(waiter.job);
    }
  }

  void let_in(const Contender& job, const Verdict& verdict) {
    --capacity_.slots;
    capacity_.held = capacity_.held + job.floor;
    running_ = running_ + job.floor;
    for (Waiter& waiter : waiters_) {
      waiter.passers = waiter.passers + job.floor;
      waiter.passes += static_cast<std::uint32_t>(std::ranges::count(verdict.passed, waiter.job));
    }
  }

  std::span<const Contender> jobs_;
  Capacity capacity_;
  Demand running_;
  /// The part of `running_` that the walk has not reached.
  Demand behind_;
  /// What is held by anything but these jobs.
  Demand strangers_;
  std::vector<Waiter> waiters_;
};

}  // namespace

Bytes margin_on_gpu(Bytes gpu_margin, Bytes limit) {
  return gpu_margin * least_limit_in_margins <= limit ? gpu_margin : Bytes{};
}

std::vector<Verdict> decide(std::span<const Contender> jobs, const Capacity& capacity) {
  std::vector<std::size_t> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    return jobs[a].priority == jobs[b].priority ? a < b : jobs[a].priority > jobs[b].priority;
  });
  Round round{jobs, capacity};
  std::vector<Verdict> verdicts;
  for (const std::size_t index : order) {
    if (jobs[index].running) {
      round.skip_running(jobs[index]);
    } else {
      verdicts.push_back(round.judge(index));
    }
  }
  return verdicts;
}

}  // namespace tidepool::jobs
