#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "service/pipeline/storage/errors.h"
#include "service/queue/errors.h"
#include "service/worker/workers.h"

namespace tidepool::test {

/// Workers that read no media. Jobs are identified by their input, and run until the test ends or stops them.
/// - A job needs as many MiB as its `lookahead` says.
/// - A job on the `vpl` engine needs that memory on its GPU, `gpu0` by default, and 1 MiB on the host.
/// - A job with `fit` takes what the host's limit allows, but no fewer MiB than its `b_frames`.
/// - The job `thirsty` reports that it is waiting for memory.
class FakeWorkers final : public jobs::Workers {
 public:
  /// `budget` is the scheduler's.
  explicit FakeWorkers(Budget budget) : budget_(std::move(budget)) {}

  static Job job(const std::string& name, std::uint32_t mebibytes) {
    return {.input = name, .outputs = {{.path = name + ".mp4", .video = {.lookahead = mebibytes}}}};
  }

  static Job gpu_job(const std::string& name, std::uint32_t mebibytes, const std::string& device) {
    Job made = job(name, mebibytes);
    made.engine = Engine::vpl;
    made.device = device;
    return made;
  }

  /// One GPU that works, and one that does not.
  static std::vector<Device> gpus() {
    return {
        {.path = "gpu0",
         .pci_id = "8086:56a0",
         .driver = "A driver 1.0",
         .memory = gib(8),
         .usage_observable = true,
         .decoders = {{"h264", 8}, {"hevc", 12}},
         .encoders = {{Engine::va, Codec::h264, false, 8, false}, {Engine::vpl, Codec::av1, true, 10, true}}},
        {.path = "gpu1", .problem = "permission denied"}};
  }

  Result<std::vector<Device>> devices(const std::stop_token& /*stop*/) override {
    if (driver_crashes) {
      return fail(errc::worker_crashed, "the worker was killed by SIGSEGV");
    }
    return gpus();
  }

  Result<MediaInfo> probe(const std::filesystem::path& input, const std::stop_token& /*stop*/,
                          Bytes /*room*/) override {
    return MediaInfo{input.extension()};
  }

  Result<std::string> plan(const Job& /*job*/, const Limits& /*limits*/, const std::stop_token& /*stop*/,
                           Bytes /*room*/) override {
    return R"({"fits":true})";
  }

  Result<jobs::Status> admit(const Job& job, const Limits& limits, const std::stop_token& /*stop*/,
                             Bytes /*room*/) override {
    if (has_no_room_to_probe) {
      return fail(errc::budget_busy, "others hold the memory");
    }
    jobs::Status status = fitted(job, limits);
    return Budget{limits}.reserve({"the job", status.memory.floor()}).map([&](const Reservation& /*fits*/) {
      return status;
    });
  }

  Result<jobs::Status> refit(const Job& job, const jobs::Refit& how, const std::stop_token& stop,
                             Bytes /*room*/) override {
    ++refits;
    if (how.checks_outputs && is_read_only) {
      return fail(errc::output_unwritable, "access is denied");
    }
    if (job.input.native().ends_with("/silent")) {
      std::unique_lock lock{mutex_};
      ended_.wait(lock, stop, [] { return false; });
      return fail(errc::cancelled, "stopped");
    }
    if (has_no_route) {
      return fail(errc::remote_unavailable, "there is no route");
    }
    if (has_no_files) {
      return fail(errc::input_not_found, "there is no such file");
    }
    if (failing_refits-- > 0) {
      return fail(errc::probe_failed, "the worker was killed");
    }
    return fitted(job, how.growth.taken_from(how.limits));
  }

  Result<> run(const Job& job, const jobs::Grant& grant, const std::stop_token& stop,
               const OnStatus& on_status, const OnPublish& on_publish, const OnStatus& on_refit) override {
    jobs::Status status = status_of(job);
    const Result<Reservation> floor =
        budget_.within_ticket(grant.ticket, grant.holder).reserve({"the run", status.memory.floor()});
    if (!floor) {
      return fail(floor.error());
    }
    status.progress.frames = 7;
    status.observed = status.memory.floor();
    if (job.input == "thirsty") {
      status.waits_for = Error{.message = "more", .shortfall = Shortfall{"host", mib(2), mib(1)}};
    }
    on_status(status);

    std::unique_lock lock{mutex_};
    runs_[job.input].push_back(job);
    std::deque<Ending>& outcomes = outcomes_[job.input];
    if (!ended_.wait(lock, stop, [&] { return !outcomes.empty(); })) {
      return fail(errc::cancelled, "stopped");
    }
    const Ending ending = std::move(outcomes.front());
    outcomes.pop_front();
    lock.unlock();
    if (!ending.publishes) {
      if (!ending.outcome && ending.outcome.error().shortfall) {
        refit_after(*ending.outcome.error().shortfall, job, grant.history, on_refit);
      }
      return ending.outcome;
    }
    status.waits_for.reset();
    status.progress.fraction = 1;
    for (const Output& output : job.outputs) {
      status.outputs.push_back({output.path, kib(1), status.progress.frames});
    }
    return on_publish({status, receipt_of(job.input)}).and_then([&] { return ending.outcome; }).map([&] {
      on_status(status);
    });
  }

  Result<bool> clean_up(const Job& job, const jobs::RunId& run, const std::string& receipt,
                        bool fail_fast) override {
    const std::scoped_lock lock{mutex_};
    clean_ups_[job.input].push_back({run.job_id, receipt, fail_fast});
    if (blind) {
      return fail(errc::worker_crashed, "it did not answer in time");
    }
    return !receipt.empty() && published_.contains(job.input);
  }

  static std::string receipt_of(const std::string& name) { return "receipt of " + name; }

  /// Ends the job's present run, or its next one.
  void end(const std::string& name, Result<> outcome = {}) {
    const bool publishes = outcome.has_value();
    add_ending(name, {std::move(outcome), publishes});
  }

  /// The same for a run that gets as far as `on_publish`, and then fails.
  void end_while_publishing(const std::string& name, Error error) {
    add_ending(name, {fail(std::move(error)), true});
  }

  /// From now on `clean_up` finds the job's outputs in place, if it is given a receipt.
  void set_published(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    published_.insert(name);
  }

  struct CleanUp {
    std::string job_id;
    std::string receipt;
    bool fail_fast = false;

    bool operator==(const CleanUp&) const = default;
  };

  std::vector<CleanUp> clean_ups_of(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    return clean_ups_[name];
  }

  /// The job that each of its runs was given.
  std::vector<Job> runs_of(const std::string& name) {
    const std::scoped_lock lock{mutex_};
    return runs_[name];
  }

  std::atomic<bool> driver_crashes = false;
  /// `clean_up` fails, because it cannot check the files.
  std::atomic<bool> blind = false;
  /// Makes `admit` fail.
  std::atomic<bool> has_no_room_to_probe = false;
  /// These make `refit` fail. It also blocks for a URL whose path is `/silent`.
  std::atomic<bool> has_no_files = false;
  std::atomic<bool> has_no_route = false;
  std::atomic<bool> is_read_only = false;
  std::atomic<int> failing_refits = 0;
  /// How often `refit` has been called.
  std::atomic<int> refits = 0;

 private:
  struct Ending {
    Result<> outcome;
    bool publishes = false;
  };

  void add_ending(const std::string& name, Ending ending) {
    const std::scoped_lock lock{mutex_};
    outcomes_[name].push_back(std::move(ending));
    ended_.notify_all();
  }

  /// As a real worker does, this lowers the settings of a job with `fit` whose stream has outgrown the limit.
  void refit_after(const Shortfall& shortfall, const Job& job, const pipeline::QueuedRun& history,
                   const OnStatus& on_refit) const {
    const Limits limits = budget_.limits();
    const jobs::UnplannedGrowth growth{shortfall.needed - status_of(job).memory.host.floor};
    jobs::Status lowered = fitted(job, growth.taken_from(limits));
    lowered.memory.add(growth);
    if (shortfall.needed > limits.host && lowered.memory.fits(limits)) {
      Adjustment& change = lowered.effective->adjustments.at(0);
      change.from = history.adjustments.empty() ? change.from : history.adjustments.front().from;
      on_refit(lowered);
    }
  }

  static jobs::Status fitted(Job job, const Limits& limits) {
    VideoSettings& video = job.outputs.at(0).video;
    std::vector<Adjustment> adjustments;
    const std::uint32_t most = std::max(static_cast<std::uint32_t>(limits.host.count() / mib(1).count()),
                                        video.b_frames.value_or(0));
    if (job.fit && video.lookahead > most) {
      adjustments.push_back({"lookahead", *video.lookahead, most});
      video.lookahead = most;
    }
    jobs::Status status = status_of(job);
    status.effective->adjustments = adjustments;
    return status;
  }

  static jobs::Status status_of(const Job& job) {
    const Bytes size = mib(job.outputs.at(0).video.lookahead.value_or(1));
    if (job.engine != Engine::vpl) {
      return {.effective = Effective{}, .memory = {.host = {size, size}}};
    }
    const std::string device = job.device.empty() ? "gpu0" : job.device;
    return {.effective = Effective{.engine = Engine::vpl, .device = device},
            .memory = {.host = {mib(1), mib(1)}, .device = {size, size}, .gpu = Domain::gpu(device, false)}};
  }

  Budget budget_;
  std::mutex mutex_;
  std::condition_variable_any ended_;
  std::map<std::string, std::deque<Ending>> outcomes_;
  std::set<std::string> published_;
  std::map<std::string, std::vector<CleanUp>> clean_ups_;
  std::map<std::string, std::vector<Job>> runs_;
};

}  // namespace tidepool::test
