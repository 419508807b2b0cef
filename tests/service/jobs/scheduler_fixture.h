#pragma once

#include <atomic>

#include <gmock/gmock.h>

#include "service/node/scheduler.h"
#include "service/queue/sqlite/store.h"
#include "tests/support/service/fake_workers.h"
#include "tests/support/service/scratch.h"

namespace tidepool::jobs {

using test::error_of;
using test::eventually;
using test::FakeWorkers;
using test::must;
using testing::HasSubstr;

/// A store whose disk can fill, or stand still.
class FaultyStore final : public JobStore {
 public:
  explicit FaultyStore(std::unique_ptr<JobStore> real) : real_(std::move(real)) {}

  Result<> insert(const Record& record, const std::optional<Idempotency>& key) override {
    return disk().and_then([&] { return real_->insert(record, key); });
  }
  Result<> update(const Record& record) override {
    if (full_at_ends && is_final(record.state)) {
      full = true;
    }
    return disk().and_then([&] { return real_->update(record); });
  }
  Result<> remove(const std::string& id) override {
    return disk().and_then([&] { return real_->remove(id); });
  }
  Result<std::size_t> prune(Time before, std::size_t limit) override { return real_->prune(before, limit); }
  Result<> try_writing() override { return disk(); }
  Result<Record> get(const std::string& id) override { return real_->get(id); }
  Result<std::optional<std::string>> recall(const Idempotency& key) override { return real_->recall(key); }
  Result<Page> list(const Query& query) override { return real_->list(query); }
  Result<std::vector<Record>> unfinished() override { return real_->unfinished(); }
  Result<std::vector<Event>> events(std::int64_t after, std::size_t limit) override {
    return real_->events(after, limit);
  }
  Result<std::int64_t> last_event_id() override { return real_->last_event_id(); }
  Result<std::vector<Delivery>> due(Time now, std::size_t limit) override { return real_->due(now, limit); }
  Result<> note_attempt(const std::string& id, const Webhook& webhook) override {
    return real_->note_attempt(id, webhook);
  }

  std::atomic<bool> full = false;
  /// It fills just as a job's end is to be stored.
  std::atomic<bool> full_at_ends = false;
  /// Writes wait while this is set, and `held_up` counts them.
  std::atomic<bool> stuck = false;
  std::atomic<int> held_up = 0;

 private:
  Result<> disk() {
    held_up += stuck ? 1 : 0;
    stuck.wait(true);
    return full ? fail(errc::store_failed, "the disk is full") : Result<>{};
  }

  std::unique_ptr<JobStore> real_;
};

class SchedulerTest : public testing::Test {
 protected:
  SchedulerTest() { restart(); }

  void restart(std::size_t max_jobs = 3) {
    scheduler.reset();
    options.max_jobs = max_jobs;
    scheduler = must(Scheduler::start(store, workers, must(MediaRoot::open(folder.path())), budget, options));
  }

  std::string submit(const std::string& name, std::uint32_t mebibytes) {
    return must(scheduler->submit({FakeWorkers::job(name, mebibytes)})).record.id;
  }

  std::string submit_to(const std::string& device, const std::string& name, std::uint32_t mebibytes) {
    return must(scheduler->submit({FakeWorkers::gpu_job(name, mebibytes, device)})).record.id;
  }

  /// Fitting can take it down to `least`.
  std::string submit_to_fit(const std::string& name, std::uint32_t mebibytes, std::uint32_t least = 1) {
    Job job = FakeWorkers::job(name, mebibytes);
    job.fit = true;
    job.outputs.at(0).video.b_frames = least;
    return must(scheduler->submit({job})).record.id;
  }

  std::vector<Adjustment> adjustments(const std::string& id) {
    return get(id).status.effective.value().adjustments;
  }

  /// A change can be read before the scheduler has acted on it. This waits for its lock, and changes nothing.
  void let_it_settle() const { EXPECT_FALSE(scheduler->cancel("none")); }

  Record get(const std::string& id) {
    let_it_settle();
    return must(scheduler->board().get(id));
  }

  Record finished(const std::string& id) {
    EXPECT_TRUE(eventually([&] { return is_final(get(id).state); }));
    return get(id);
  }

  void set_limit(std::uint64_t mebibytes) {
    must(scheduler->change_limits([&](StatedLimits limits) {
      limits.host = mib(mebibytes);
      return limits;
    }));
  }

  Bytes reserved() const {
    if (scheduler) {
      let_it_settle();
    }
    return budget.snapshot().reserved[Domain::host()];
  }

  test::ScratchFolder folder;
  FaultyStore store{must(store::open_sqlite_store(folder / "jobs.sqlite"))};
  Budget budget{Limits{mib(100), mib(100)}};
  FakeWorkers workers{budget};
  SchedulerOptions options;
  std::unique_ptr<Scheduler> scheduler;
};

}  // namespace tidepool::jobs
