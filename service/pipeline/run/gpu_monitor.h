#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include <tidepool/pipeline/run.h>

namespace tidepool::pipeline {

class GpuBackend;
class GpuMeter;

/// Samples a GPU's memory use while a job runs on it. Kernels and drivers report it by process, not by job.
class GpuMonitor {
 public:
  /// The job must already hold its reservation, because this may allocate GPU memory.
  GpuMonitor(const GpuBackend& backend, const std::string& device);
  GpuMonitor(const GpuMonitor&) = delete;
  GpuMonitor& operator=(const GpuMonitor&) = delete;
  ~GpuMonitor();

  [[nodiscard]] const Domain& domain() const;
  /// The most that the whole process has been observed to use.
  [[nodiscard]] std::optional<Bytes> peak() const { return peak_; }

  /// What the job uses now. The result is empty if the driver does not report it, or if another job has run
  /// in this process meanwhile.
  [[nodiscard]] std::optional<Bytes> sample();

 private:
  static inline std::atomic<unsigned> running_ = 0;
  static inline std::atomic<unsigned> started_ = 0;

  const unsigned number_ = ++started_;
  const bool started_alone_ = ++running_ == 1;
  const std::unique_ptr<GpuMeter> meter_;
  std::optional<Bytes> peak_;
};

/// What this process uses on a GPU. If the back end cannot ask without allocating, this is what a running job
/// last observed. Thread-safe.
[[nodiscard]] std::optional<Bytes> observed_gpu_usage(const std::string& device);

/// The budget does not know what processes outside it use of a GPU. So, if the driver reports free memory,
/// this waits as long as `options` allows for the plan's floor to be free, and then fails with `gpu_busy`.
[[nodiscard]] Result<> await_gpu(const JobPlan& plan, const RunOptions& options);

}  // namespace tidepool::pipeline
