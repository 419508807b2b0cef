#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "service/jobs/workers.h"

namespace tidepool::test {

/// Workers that read no media. A job needs as many MiB as its `lookahead` says, and runs until the test ends
/// it or it is stopped. Jobs are told apart by their input.
class FakeWorkers final : public jobs::Workers {
 public:
  static Job job(const std::string& name, std::uint32_t mebibytes) {
    return {.input = name, .outputs = {{.path = name + ".mp4", .video = {.lookahead = mebibytes}}}};
  }

  Result<std::string> plan(const Job& /*job*/, const Limits& /*limits*/,
                           const std::stop_token& /*stop*/) override {
    return R"({"fits":true})";
  }

  Result<jobs::Status> admit(const Job& job, const Limits& limits, const std::stop_token& /*stop*/) override {
    const jobs::Status status = status_of(job);
    return Budget{limits}.reserve({"the job", status.memory.planned()}).map([&](const Reservation& /*fits*/) {
      return jobs::Status{status};
    });
  }

  Result<> run(const Job& job, const Limits& limits, const std::stop_token& stop,
               const OnStatus& on_status) override {
    jobs::Status status = status_of(job);
    status.progress.frames = 7;
    on_status(status);

    std::unique_lock lock{mutex_};
    runs_[job.input].push_back(limits);
    std::deque<Result<>>& outcomes = outcomes_[job.input];
    if (!ended_.wait(lock, stop, [&] { return !outcomes.empty(); })) {
      return fail(errc::cancelled, "stopped");
    }
    Result<> outcome = std::move(outcomes.front());
    outcomes.pop_front();
    return outcome;
  }

  /// Ends the job's present run, or its next one.
  void end(const std::string& name, Result<> outcome = {}) {
    const std::scoped_lock lock{mutex_};
    outcomes_[name].push_back(std::move(outcome));
    ended_.notify_all();
  }

  /// The limits that each run of the job was given.
  std::vector<Limits> runs_of(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    return runs_[name];
  }

 private:
  static jobs::Status status_of(const Job& job) {
    const Bytes size = mib(job.outputs.at(0).video.lookahead.value_or(1));
    return {.effective = Effective{}, .memory = {.host = {size, size}}};
  }

  std::mutex mutex_;
  std::condition_variable_any ended_;
  std::map<std::string, std::deque<Result<>>> outcomes_;
  std::map<std::string, std::vector<Limits>> runs_;
};

}  // namespace tidepool::test
