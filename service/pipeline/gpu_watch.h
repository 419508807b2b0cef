#pragma once

#include <atomic>
#include <optional>

#include "pool/backends/drm/render_node.h"
#include "pool/backends/drm/usage.h"

namespace tidepool::pipeline {

/// What the kernel says of a GPU's memory while a job runs on it. The kernel counts by process, not by job.
class GpuWatch {
 public:
  explicit GpuWatch(const std::string& device)
      : domain_(drm::domain_of(device)), before_(drm::observed_usage(device).value_or(Bytes{})) {}
  GpuWatch(const GpuWatch&) = delete;
  GpuWatch& operator=(const GpuWatch&) = delete;
  ~GpuWatch() { --running_; }

  [[nodiscard]] const Domain& domain() const { return domain_; }
  /// The most that the process has been seen to have.
  [[nodiscard]] std::optional<Bytes> peak() const { return peak_; }

  /// The job's share now. Empty if the kernel does not say, or if another job has run in this process
  /// meanwhile.
  [[nodiscard]] std::optional<Bytes> look() {
    const auto now = drm::observed_usage(domain_.name());
    peak_ = std::max(peak_, now);
    return now && started_alone_ && started_ == number_ ? std::optional{*now - before_} : std::nullopt;
  }

 private:
  static inline std::atomic<unsigned> running_ = 0;
  static inline std::atomic<unsigned> started_ = 0;

  const Domain domain_;
  const Bytes before_;
  const unsigned number_ = ++started_;
  const bool started_alone_ = ++running_ == 1;
  std::optional<Bytes> peak_;
};

}  // namespace tidepool::pipeline
