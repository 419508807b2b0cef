#pragma once

#include <chrono>
#include <optional>

#include "service/pipeline/plan/measurements/calibration.h"
#include "service/pipeline/run/allowance.h"
#include "service/pipeline/run/gpu_watch.h"

namespace tidepool::pipeline {

/// With less than this left to the machine or the cgroup, the kernel is about to choose a victim.
inline constexpr Bytes last_reserve = mib(48);

/// Holds a running job's account against what the kernel sees it use. Not thread-safe.
class MemoryWatch {
 public:
  /// Host memory can be watched only if the job `owns_process`. The allowance must outlive it.
  MemoryWatch(Allowance& allowance, const Effective& effective, bool owns_process);

  /// Charges any excess. Fails with `over_budget` when the job must stop.
  [[nodiscard]] Result<> look();
  /// As of the last look.
  [[nodiscard]] const Allowance::Standing& standing() const { return standing_; }
  [[nodiscard]] MemoryPeak peak() const;
  /// Empty where the job's own use could not be told throughout. It is not representative if the kernel
  /// may have taken pages away from the process.
  [[nodiscard]] std::optional<Observation> observation(const Domain& domain) const;

 private:
  /// Fails when unplanned memory has left the machine almost none.
  [[nodiscard]] Result<> check_machine(Bytes observed) const;
  /// The process's share of the host, measured exactly only if it may be more than `expected`.
  [[nodiscard]] Bytes own_memory(Bytes expected);

  Allowance& allowance_;
  const bool owns_process_;
  Allowance::Standing standing_;
  std::optional<GpuWatch> gpu_;
  const std::optional<Bytes> peak_before_job_;
  /// The most that the looks have found of the job's own. The GPU's is empty once one of them could not tell.
  Bytes most_resident_;
  std::optional<Bytes> most_on_gpu_ = Bytes{};
  bool had_pressure_ = false;
  /// What of the resident memory is other processes' share of libraries.
  Bytes shared_;
  std::optional<std::chrono::steady_clock::time_point> shared_measured_;
};

}  // namespace tidepool::pipeline
