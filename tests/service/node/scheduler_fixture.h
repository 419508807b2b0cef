#pragma once

#include <atomic>

#include <gmock/gmock.h>

#include "service/node/job_service.h"
#include "service/queue/sqlite/store.h"
#include "tests/support/service/fake_clock.h"
#include "tests/support/service/fake_workers.h"
#include "tests/support/service/scratch.h"

namespace tidepool::jobs {

using test::error_of;
using test::eventually;
using test::FakeWorkers;
using test::must;
using testing::HasSubstr;

/// A database whose disk can fill up or hang.
class FaultyDatabase final : public store::Database {
 public:
  explicit FaultyDatabase(std::unique_ptr<store::Database> real) : real_(std::move(real)) {}

  [[nodiscard]] bool is_shared() const override { return false; }
  Result<store::Rows> read(const std::string& sql, const store::SqlValues& values) override {
    return counted(real_->read(sql, values));
  }
  Result<store::Rows> scan(const std::string& sql, const store::SqlValues& values) override {
    return counted(real_->scan(sql, values));
  }
  Result<store::RowPage> page(const JobQuery& query, std::int64_t before,
                              const std::string& columns) override {
    return real_->page(query, before, columns);
  }
  Result<store::Rows> call(std::string_view procedure, const store::SqlArguments& arguments) override {
    const auto finished_at =
        std::ranges::find(arguments, "finished_at", &store::SqlArguments::value_type::first);
    if (full_at_ends && finished_at != arguments.end() &&
        std::holds_alternative<std::int64_t>(finished_at->second)) {
      full = true;
    }
    const bool only_reads = procedure == "front" || procedure == "first_of_each_shape";
    return (only_reads ? Result<>{} : write_to_disk()).and_then([&] {
      return counted(real_->call(procedure, arguments));
    });
  }

  /// How many rows have been returned, apart from pages.
  std::atomic<std::size_t> rows_read = 0;
  std::atomic<bool> full = false;
  /// The disk fills just as a job's end is to be stored.
  std::atomic<bool> full_at_ends = false;
  /// Writes wait while this is set, and `held_up` counts them.
  std::atomic<bool> stuck = false;
  std::atomic<int> held_up = 0;

 private:
  Result<> write_to_disk() {
    held_up += stuck ? 1 : 0;
    stuck.wait(true);
    return full ? fail(errc::store_failed, "the disk is full") : Result<>{};
  }

  Result<store::Rows> counted(Result<store::Rows> rows) {
    rows_read += rows ? rows->size() : 0;
    return rows;
  }

  std::unique_ptr<store::Database> real_;
};

class SchedulerTest : public testing::Test {
 protected:
  SchedulerTest() { restart(); }

  /// Opens the database again, with a disk that works, as a new process would.
  void restart(std::size_t max_jobs = 3, const std::filesystem::path& media = {}) {
    scheduler.reset();
    store.reset();
    auto opened = std::make_unique<FaultyDatabase>(must(store::open_sqlite_database(folder / "jobs.sqlite")));
    disk = opened.get();
    store = std::make_unique<JobQueue>(std::move(opened));
    options.max_jobs = max_jobs;
    scheduler = must(JobService::start(
        *store, workers, must(MediaRoot::open(media.empty() ? folder.path() : media)), budget, options));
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

  /// A change can be visible before the scheduler has acted on it, so this waits for the scheduler first.
  Record get(const std::string& id) {
    scheduler->settle();
    return must(scheduler->view().get(id));
  }

  Record finished(const std::string& id) {
    EXPECT_TRUE(clock->run_until([&] { return is_final(get(id).state); }));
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
      scheduler->settle();
    }
    return budget.snapshot().reserved[Domain::host()];
  }

  test::ScratchFolder folder;
  FaultyDatabase* disk = nullptr;
  std::unique_ptr<JobQueue> store;
  Budget budget{Limits{mib(100), mib(100)}};
  FakeWorkers workers{budget};
  std::shared_ptr<test::FakeClock> clock = std::make_shared<test::FakeClock>();
  NodeOptions options{.clock = clock};
  std::unique_ptr<JobService> scheduler;
};

}  // namespace tidepool::jobs
