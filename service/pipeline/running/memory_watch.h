#pragma once

#include <chrono>
#include <optional>

#include "service/pipeline/running/allowance.h"
#include "service/pipeline/running/gpu_watch.h"

namespace tidepool::pipeline {

/// Holds a running job's account against what the kernel sees it use. Not thread-safe.
class MemoryWatch {
 public:
  /// `device` is empty for a job on no GPU. Host memory can be watched only if the job `owns_process`.
  MemoryWatch(Allowance& allowance, const std::string& device, bool owns_process);

  /// Charges any excess. Fails with `over_budget` when the job must stop.
  [[nodiscard]] Result<> look();
  [[nodiscard]] MemoryPeak peak() const;

 private:
  /// The process's share of the host, measured exactly only if it may be more than `expected`.
  [[nodiscard]] Bytes own_memory(Bytes expected);

  Allowance& allowance_;
  const bool owns_process_;
  std::optional<GpuWatch> gpu_;
  /// What of the resident memory is other processes' share of libraries.
  Bytes shared_;
  std::optional<std::chrono::steady_clock::time_point> shared_measured_;
};

}  // namespace tidepool::pipeline
