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
  /// The peak resident memory of the whole process since it started. It leaves out GPU surfaces.
  std::optional<Bytes> process_resident;
  /// The whole process's peak on the job's GPU. It is empty if neither the kernel nor the driver reports it.
  std::optional<Bytes> device_observed;
  /// The plan's floor, or a larger one if the video has changed midway.
  Demand floor;
};

struct Progress {
  /// Video frames encoded, by the encoder that is furthest behind.
  std::uint64_t frames = 0;
  /// How much of the media has been written.
  std::chrono::nanoseconds position{};
  /// From 0 to 1. It is 1 only once the output is published. Under `run_job` and `transcode` it never goes
  /// back.
  double fraction = 0;
  /// The time since the job got its memory.
  std::chrono::nanoseconds elapsed{};
  MemoryPeak memory;
};

struct RunOptions {
  /// The budget is shared with whatever else holds a copy of it. Without one, the job has
  /// `Limits::automatic()` to itself.
  std::optional<Budget> budget;
  /// How long to wait for others to release memory, before the job fails with `budget_busy`.
  std::chrono::milliseconds wait_timeout = std::chrono::seconds{60};
  /// The job fails as `stalled` when it neither moves a frame nor uses a processor for this long, or moves
  /// no frame for ten times as long.
  std::chrono::milliseconds stall_timeout = std::chrono::seconds{60};
  /// Ends the job with `cancelled`, from any thread. Once the outputs are being published it is too late.
  std::stop_token stop;
  /// Called a few times a second on the thread that runs the job. The job is not supervised during the call,
  /// and the argument is valid only until it returns.
  std::function<void(const Progress&)> on_progress;
  /// Called on the same thread when the job begins to wait for memory, before it starts or midway.
  std::function<void(const Error& why)> on_wait;
  /// Set this if the process does nothing but run this job. Host memory that the process uses beyond the plan
  /// is then charged to the job, and its peak corrects the plans of later jobs of the same kind.
  bool owns_process = false;
  /// Called on the same thread when `transcode` or a `Session` starts the job again, with the error that
  /// ended the last run.
  std::function<void(const Error& why)> on_restart;
};

/// What a job that succeeded has made.
struct Report {
  struct File {
    /// The path as the job gave it.
    std::filesystem::path path;
    /// The total of all of the output's files.
    Bytes size;
    /// Video frames or pictures, counted in the finished output.
    std::uint64_t frames = 0;
    /// The time in the input of a poster's frame, or of the keyframe that a copied trim starts at.
    std::optional<std::chrono::nanoseconds> start;
    /// For HLS, DASH and a storyboard: the folder of the files that `path` refers to.
    std::string folder;
    /// For a series of pictures: their paths, with a number from 1 to `frames` in place of the `%04d`.
    std::string pattern;
  };

  /// The final progress.
  Progress progress;
  /// One for each output.
  std::vector<File> outputs;
  /// The plan's warnings, and those that arose during the run.
  std::vector<Warning> warnings;
};

/// Reserves the plan's floor, transcodes, checks the output and publishes it by rename. After a failure, a
/// cancel or a crash, nothing new is at an output path. An error's shortfall is that of the whole job:
/// `needed` is the floor to try again with. Blocks until the job ends; jobs may run on many threads.
[[nodiscard]] Result<Report> run_job(const JobPlan& plan, const RunOptions& options = {});

/// Runs a `Session` on the calling thread: `plan_job`, `fit_plan`, then `run_job`, and again if the stream
/// turns out to need more memory. It blocks and fails as they do.
[[nodiscard]] Result<Report> transcode(const Job& job, const RunOptions& options = {});

}  // namespace tidepool
