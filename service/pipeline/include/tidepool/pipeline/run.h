#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include <tidepool/pipeline/plan.h>

namespace tidepool {

/// The most memory that a job has held so far.
struct MemoryPeak {
  /// The plan's overheads, and the frames that the pools really allocated.
  Demand accounted;
  /// Observed by the kernel, for the whole process and since it started. It leaves out GPU surfaces.
  std::optional<Bytes> process_resident;
  /// Observed by the kernel on the job's GPU, for the whole process. Empty where the kernel does not say.
  std::optional<Bytes> device_observed;
  /// The plan's floor, or a larger one if the video has changed midway.
  Demand floor;
};

struct Progress {
  /// Video frames encoded, by the encoder that is furthest behind.
  std::uint64_t frames = 0;
  /// How much of the media has been written.
  std::chrono::nanoseconds position{};
  /// From 0 to 1. It never goes back, and is 1 only once the output is published.
  double fraction = 0;
  /// Since the job got its memory.
  std::chrono::nanoseconds elapsed{};
  MemoryPeak memory;
};

struct RunOptions {
  /// Shared with whatever else holds a copy. Without one, the job has `Limits::automatic()` to itself.
  std::optional<Budget> budget;
  /// How long to wait for others to release memory, before the job fails with `budget_busy`.
  std::chrono::milliseconds wait_timeout = std::chrono::seconds{60};
  /// The job fails as `stalled` when it neither moves a frame nor uses a processor for this long, or moves
  /// no frame for ten times as long.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds{60};
  /// Ends the job with `cancelled`, from any thread. Once the outputs are being published it is too late.
  std::stop_token stop;
  /// Called a few times a second, on the thread that called `run_job`, which watches nothing meanwhile.
  /// The argument lasts for the call.
  std::function<void(const Progress&)> on_progress;
  /// Called on the same thread when the job begins to wait for memory, before it starts or midway.
  std::function<void(const Error& why)> on_wait;
  /// The process does nothing but run this job, so host memory that it uses beyond the plan is charged to the
  /// job, and its peak corrects the plans of later jobs of the same kind.
  bool owns_process = false;
};

/// What a job that succeeded has made.
struct Report {
  struct File {
    /// As the job gave it.
    std::filesystem::path path;
    /// For HLS, that of all the playlists and segments.
    Bytes size;
    /// Video frames, counted in the finished file.
    std::uint64_t frames = 0;
  };

  /// The last state.
  Progress progress;
  /// One for each output.
  std::vector<File> outputs;
  /// The plan's, and those that arose on the way.
  std::vector<Warning> warnings;
};

/// Reserves the plan's floor, transcodes, checks the output and publishes it by rename. After a failure, a
/// cancel or a crash, nothing new is at an output path. An error's shortfall is that of the whole job:
/// `needed` is the floor to try again with. Blocks until the job ends; jobs may run on many threads.
[[nodiscard]] Result<Report> run_job(const JobPlan& plan, const RunOptions& options = {});

/// `plan_job`, `fit_plan`, then `run_job`. It blocks and fails as they do.
[[nodiscard]] Result<Report> transcode(const Job& job, const RunOptions& options = {});

}  // namespace tidepool
