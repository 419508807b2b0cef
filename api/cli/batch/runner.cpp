#include "api/cli/batch/runner.h"

#include <algorithm>

#include <unistd.h>

#include "service/node/supervisor.h"
#include "service/pipeline/spec/location.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

/// A video encoder keeps about this many processors busy, as the service's default `max_jobs` assumes.
constexpr std::uint32_t processors_per_encoder = 4;
constexpr std::chrono::milliseconds shortest_memory_wait{100};

bool encodes_video(const EffectiveOutput& output) {
  return output.video && !output.images && output.video->codec != Codec::copy;
}

}  // namespace

BatchRunner::BatchRunner(jobs::Workers& workers, Budget budget, BatchLimits limits, std::stop_token stop,
                         OnWait on_wait)
    : workers_(workers),
      budget_(std::move(budget)),
      limits_(limits),
      stop_(std::move(stop)),
      on_wait_(std::move(on_wait)) {}

bool BatchRunner::only_others_hold_memory() const {
  const std::vector<BudgetSnapshot::Holder> holders = budget_.snapshot().holders;
  return !holders.empty() && std::ranges::count(holders, ::getpid(), &BudgetSnapshot::Holder::process) == 0;
}

Result<Reservation> BatchRunner::reserve(const std::string& holder, const Demand& floor) {
  for (;;) {
    const auto waits_for_others = [this, before = released_.load()] {
      return only_others_hold_memory() && released_ == before;
    };
    const auto on_wait = [&](const Error& why) {
      if (waits_for_others()) {
        on_wait_(why);
      }
    };
    Result<Reservation> held = budget_.reserve(
        {holder, floor}, {std::max(limits_.wait_timeout, shortest_memory_wait), stop_, on_wait});
    if (held || !held.error().is(errc::budget_busy) || waits_for_others()) {
      return held;
    }
  }
}

template <class Work>
auto BatchRunner::with_memory(const std::string& holder, const Demand& floor, const Work& work) {
  return reserve(holder, floor).and_then([&](const Reservation& held) {
    auto outcome = work(held);
    ++released_;
    return outcome;
  });
}

Result<jobs::Status> BatchRunner::admit(const Job& job) {
  const Limits limits = budget_.limits();
  const Demand usual = probe_cost_.demand(job.engine != Engine::software) +
                       Demand{Domain::host(), pipeline::has_urls(job) ? probe_cost_.host_for_urls : Bytes{}};
  const Bytes added = usual[Domain::host()] - probe_cost_.host;
  return pipeline::with_probe_room(limits.host - added, [&](Bytes room) {
    // A job can fit a budget that is smaller than the room for a probe. Such a probe takes all of the budget.
    Demand floor;
    for (const auto& [domain, bytes] : usual + Demand{Domain::host(), room - pipeline::usual_probe_room}) {
      floor += Demand::only_in(domain, std::min(bytes, limits.of(domain)));
    }
    return with_memory("the probe of " + pipeline::shown(job.input), floor,
                       [&](const Reservation& /*held*/) { return workers_.admit(job, limits, stop_, room); });
  });
}

std::uint32_t BatchRunner::processors_for(const jobs::Record& record) const {
  if (!limits_.processors) {
    return 0;
  }
  // Two jobs can always run, so that one encodes while the other starts or writes its file.
  const std::uint32_t most = std::max(*limits_.processors / 2, 1U);
  return std::ranges::any_of(record.status.effective.value_or(Effective{}).outputs, encodes_video)
             ? std::min(record.request.outputs.front().video.threads.value_or(processors_per_encoder), most)
             : 1;
}

Result<> BatchRunner::run(jobs::Record& record, const jobs::Workers::OnStatus& on_status) {
  return admit(record.request)
      .and_then([&](jobs::Status planned) -> Result<> {
        record.status = std::move(planned);
        const std::uint32_t claim = processors_for(record);
        std::unique_lock lock{mutex_};
        if (!processors_freed_.wait(
                lock, stop_, [&] { return busy_processors_ + claim <= limits_.processors.value_or(0); })) {
          return fail(jobs::cancelled());
        }
        busy_processors_ += claim;
        lock.unlock();
        Result<> outcome = run_until_settled(record, on_status);
        lock.lock();
        busy_processors_ -= claim;
        processors_freed_.notify_all();
        return outcome;
      })
      .map_error([&](Error error) {
        return jobs::with_limit_setter(std::move(error), budget_.snapshot(), budget_.stated_limits());
      });
}

Result<> BatchRunner::run_until_settled(jobs::Record& record, const jobs::Workers::OnStatus& on_status) {
  const std::string holder = "the job for " + record.request.outputs.front().path.filename().native();
  jobs::Memory& memory = record.status.memory;
  for (;; ++record.reruns) {
    const Demand floor = memory.floor();
    bool was_refitted = false;
    Result<> outcome = with_memory(holder, floor, [&](const Reservation& held) -> Result<> {
      if (stop_.stop_requested()) {
        return fail(jobs::cancelled());
      }
      record.start();
      const jobs::Grant grant{
          held.ticket(),
          holder,
          {record.id, record.attempts},
          {record.status.effective.value_or(Effective{}).adjustments, memory.unplanned_growth()}};
      return run_once(record, grant, on_status, was_refitted);
    });
    if (outcome || !outcome.error().shortfall) {
      return outcome;
    }
    if (!was_refitted) {
      memory.grow(*outcome.error().shortfall);
    }
    if ((!was_refitted && memory.floor() == floor) || !memory.fits(budget_.limits()) ||
        record.reruns == jobs::max_reruns) {
      return outcome;
    }
    record.requeue(outcome.error());
  }
}

Result<> BatchRunner::run_once(jobs::Record& record, const jobs::Grant& grant,
                               const jobs::Workers::OnStatus& on_status, bool& was_refitted) {
  std::optional<jobs::Publication> publication;
  Result<> outcome = workers_.run(
      jobs::as_admitted(record), grant, stop_,
      [&](const jobs::Status& latest) {
        record.status.merge(latest);
        on_status(record.status);
      },
      [&](const jobs::Publication& announced) {
        publication = announced;
        return Result<>{};
      },
      [&](const jobs::Status& lowered) {
        record.status = lowered;
        was_refitted = true;
      });
  if (outcome) {
    return outcome;
  }
  // A worker that died while it published may have finished doing so.
  const Result<bool> in_place =
      workers_.clean_up(record.request, grant.run, publication ? publication->receipt : "", !publication);
  if (publication && in_place.value_or(false)) {
    record.status.merge(publication->result);
    return {};
  }
  return outcome;
}

}  // namespace tidepool::cli
