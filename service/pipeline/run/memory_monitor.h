#pragma once

#include <chrono>
#include <optional>

#include "service/pipeline/plan/measurements/calibration.h"
#include "service/pipeline/run/gpu_monitor.h"
#include "service/pipeline/run/job_reservation.h"

// If the limit was lowered beneath the floors, floors and excesses together may pass the floors by an
// eighth.
namespace tidepool::pipeline {

/// Compares a running job's accounted memory with what the kernel observes. Not thread-safe.
class MemoryMonitor {
 public:
  /// Host memory is observed only if the job `owns_process`. The reservation must outlive the monitor.
  MemoryMonitor(JobReservation& reservation, const Effective& effective, bool owns_process);

  /// Charges any excess. Fails with `over_budget` when the job must stop.
  [[nodiscard]] Result<> sample();
  /// The usage at the last sample.
  [[nodiscard]] const JobReservation::JobUsage& usage() const { return usage_; }
  [[nodiscard]] MemoryPeak peak() const;
  /// The result is empty if the job's own use could not be told at every sample. It is not representative if
  /// the kernel may have reclaimed pages from the process.
  [[nodiscard]] std::optional<Observation> observation(const Domain& domain) const;

 private:
  /// Fails when unplanned memory has left the machine almost none.
  [[nodiscard]] Result<> check_machine(Bytes observed) const;
  /// The process's share of host memory. The exact figure is slow to read, so it is read only if it may
  /// exceed `expected`.
  [[nodiscard]] Bytes own_memory(Bytes expected);

  JobReservation& reservation_;
  const bool owns_process_;
  JobReservation::JobUsage usage_;
  std::optional<GpuMonitor> gpu_;
  const std::optional<Bytes> peak_before_job_;
  /// The largest samples of the job's own use. The GPU's is empty once any sample could not tell that.
  Bytes most_resident_;
  std::optional<Bytes> most_on_gpu_ = Bytes{};
  bool had_pressure_ = false;
  /// The part of the resident memory that is other processes' share of the libraries.
  Bytes shared_;
  std::optional<std::chrono::steady_clock::time_point> shared_measured_;
};

}  // namespace tidepool::pipeline
