#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include <tidepool/pipeline/run.h>

namespace tidepool::pipeline {

class GpuFamily;
class GpuMeter;

/// What the kernel or NVIDIA's driver says of a GPU's memory while a job runs on it. Both count by process,
/// not by job.
class GpuWatch {
 public:
  /// The job must have its memory.
  GpuWatch(const GpuFamily& family, const std::string& device);
  GpuWatch(const GpuWatch&) = delete;
  GpuWatch& operator=(const GpuWatch&) = delete;
  ~GpuWatch();

  [[nodiscard]] const Domain& domain() const;
  /// The most that the process has been seen to have.
  [[nodiscard]] std::optional<Bytes> peak() const { return peak_; }

  /// The job's share now. Empty if nobody says, or if another job has run in this process meanwhile.
  [[nodiscard]] std::optional<Bytes> look();

 private:
  static inline std::atomic<unsigned> running_ = 0;
  static inline std::atomic<unsigned> started_ = 0;

  const unsigned number_ = ++started_;
  const bool started_alone_ = ++running_ == 1;
  const std::unique_ptr<GpuMeter> meter_;
  std::optional<Bytes> peak_;
};

/// What this process has on a GPU. For an NVIDIA GPU it is what a running job last saw. Thread-safe.
[[nodiscard]] std::optional<Bytes> observed_gpu_usage(const std::string& device);

/// The budget does not know what processes outside it have of a GPU. So this waits, as `options` allows,
/// until the driver has the plan's floor free, and otherwise fails with `gpu_busy`. Only NVIDIA's says.
[[nodiscard]] Result<> await_gpu(const JobPlan& plan, const RunOptions& options);

}  // namespace tidepool::pipeline
