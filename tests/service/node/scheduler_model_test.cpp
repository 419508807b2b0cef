// Random histories of the scheduler on a real budget, with its invariants checked after every step.
#include <random>

#include <gmock/gmock.h>

#include "service/node/job_service.h"
#include "service/queue/sqlite/store.h"
#include "tests/support/service/fake_clock.h"
#include "tests/support/service/fake_workers.h"
#include "tests/support/service/scratch.h"

namespace tidepool::jobs {
namespace {

using test::eventually;
using test::FakeWorkers;
using test::must;

constexpr std::size_t slots = 4;
constexpr Limits widest{mib(100), mib(100)};

class SchedulerModel : public testing::TestWithParam<unsigned> {
 protected:
  std::uint32_t below(std::size_t bound) { return static_cast<std::uint32_t>(random() % bound); }

  std::vector<Record> in_state(State state) {
    std::vector<Record> jobs;
    for (const ListedJob& item : must(scheduler->view().list({.states = {state}})).jobs) {
      jobs.push_back(must(scheduler->view().get(item.id)));
    }
    return jobs;
  }

  std::optional<Record> any_in(State state) {
    const std::vector<Record> jobs = in_state(state);
    return jobs.empty() ? std::nullopt : std::optional{jobs[below(jobs.size())]};
  }

  Result<Record> submit(std::uint32_t mebibytes, std::uint32_t place = 0, std::int32_t priority = 0) {
    const std::string name = std::to_string(++submitted);
    Job job = place == 0 ? FakeWorkers::job(name, mebibytes)
                         : FakeWorkers::gpu_job(name, mebibytes, "gpu" + std::to_string(place));
    job.priority = priority;
    return scheduler->submit({job}).map([](const Accepted& accepted) { return accepted.record; });
  }

  /// Returns once the scheduler has taken note, so that a seed always makes the same history.
  void end(const Record& job, const Result<>& outcome = {}) {
    workers.end(job.request.input, outcome);
    ASSERT_TRUE(eventually([&] {
      const Record now = must(scheduler->view().get(job.id));
      return now.state != State::running || now.attempts > job.attempts;
    }));
    scheduler->settle();
  }

  void set_limits(const Limits& limits) {
    must(scheduler->change_limits(
        [&](const StatedLimits& /*old*/) { return StatedLimits{limits.host, limits.device}; }));
  }

  void submit_any() {
    const std::uint32_t size = 1 + below(below(3) == 0 ? 100 : 30);
    const std::uint32_t place = below(3);
    const Result<Record> job = submit(size, place, static_cast<std::int32_t>(below(4) / 3));
    EXPECT_EQ(job.has_value(), mib(size) <= (place == 0 ? budget.limits().host : budget.limits().device));
  }

  void outgrow(const Record& job) {
    const Memory& memory = job.status.memory;
    Error error = fail(errc::budget_deadlock, "it gives way").value();
    error.shortfall = {memory.gpu.value_or(Domain::host()).name(),
                       (memory.gpu ? memory.device : memory.host).floor + mib(1 + below(30)), Bytes{}};
    const Limits limits = budget.limits();
    const bool fits_alone = error.shortfall->needed <= limits.of(memory.gpu.value_or(Domain::host()));
    end(job, fail(error));
    EXPECT_EQ(must(scheduler->view().get(job.id)).state == State::failed, !fits_alone);
  }

  void step() {
    const std::uint32_t choice = below(20);
    const std::optional<Record> job = any_in(choice == 8 ? State::queued : State::running);
    if (choice < 8 || !job) {
      submit_any();
    } else if (choice < 10) {
      must(scheduler->cancel(job->id));
      ASSERT_TRUE(eventually([&] { return must(scheduler->view().get(job->id)).state == State::cancelled; }));
      scheduler->settle();
    } else if (choice < 15) {
      end(*job);
    } else if (choice < 16) {
      end(*job, fail(errc::worker_crashed, "killed"));
    } else if (choice < 18) {
      outgrow(*job);
    } else {
      set_limits({mib(30 + below(71)), mib(30 + below(71))});
    }
  }

  void check() {
    const std::vector<Record> running = in_state(State::running);
    EXPECT_LE(running.size(), slots);
    Demand floors;
    for (const Record& job : running) {
      floors = floors + job.status.memory.floor();
    }
    EXPECT_EQ(budget.snapshot().reserved, floors);
    for (const Record& job : in_state(State::queued)) {
      const Waiting waiting = job.waiting.value();
      const bool fits = job.status.memory.fits(budget.limits());
      EXPECT_EQ(waiting.reason == Waiting::Reason::budget_too_small, !fits);
      EXPECT_FALSE(fits && running.empty()) << "stuck: " << waiting.message;
      const std::optional<Shortfall>& bytes = waiting.shortfall;
      EXPECT_TRUE(waiting.reason == Waiting::Reason::job_slot ? running.size() == slots && !bytes
                                                              : bytes && bytes->needed > bytes->available)
          << waiting.message;
    }
  }

  /// A lower limit takes no floor away, so it is at each start that the budget must hold.
  void check_start(const Record& job) const {
    const BudgetSnapshot now = budget.snapshot();
    for (const auto& [domain, bytes] : job.state == State::running ? job.status.memory.floor() : Demand{}) {
      EXPECT_LE(now.reserved[domain], now.limits.of(domain));
    }
  }

  std::mt19937 random{GetParam()};
  std::size_t submitted = 0;
  test::ScratchFolder folder;
  std::unique_ptr<JobQueue> store = must(store::open_sqlite_store(folder / "jobs.sqlite"));
  Budget budget{widest};
  FakeWorkers workers{budget};
  std::unique_ptr<JobService> scheduler =
      must(JobService::start(*store, workers, must(MediaRoot::open(folder.path())), budget,
                             {.max_jobs = slots,
                              .on_change = [this](const Record& job) { check_start(job); },
                              .clock = std::make_shared<test::FakeClock>()}));
};

TEST_P(SchedulerModel, IsNeverOverBudgetOrStuckAndLeaksNothing) {
  for (int i = 0; i < 80 && !HasFailure(); ++i) {
    step();
    check();
  }
  set_limits(widest);
  while (const std::optional<Record> job = HasFailure() ? std::nullopt : any_in(State::running)) {
    end(*job);
    check();
  }
  EXPECT_THAT(must(store->unfinished()), testing::IsEmpty());
  EXPECT_THAT(budget.snapshot().holders, testing::IsEmpty());
  EXPECT_EQ(budget.snapshot().waiters.size(), 0U);
}

TEST_P(SchedulerModel, AStreamOfSmallJobsDoesNotStarveALargeOne) {
  must(submit(30));
  must(submit(10));
  const std::string large = must(submit(75 + below(26))).id;
  std::size_t ends = 0;
  for (; must(scheduler->view().get(large)).state == State::queued && ends < 50; ++ends) {
    while (in_state(State::queued).size() < 4) {
      must(submit(5 + below(20)));
    }
    check();
    end(in_state(State::running).back());  // The oldest.
  }
  // The two before it, those that had a free pass, and those that ran beside the last of them.
  EXPECT_LE(ends, 2 + free_passes * slots);
}

INSTANTIATE_TEST_SUITE_P(Seeds, SchedulerModel, testing::Range(1U, 7U), testing::PrintToStringParamName());

}  // namespace
}  // namespace tidepool::jobs
