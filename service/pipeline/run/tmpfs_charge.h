#pragma once

#include <mutex>

#include "service/pipeline/run/job_reservation.h"
#include "service/pipeline/storage/destination.h"

namespace tidepool::pipeline {

/// Charges what a job writes to tmpfs to its reservation, because the kernel can never reclaim those pages.
/// No plan can know an output's size, so the job's floor rises as it writes. Thread-safe.
class TmpfsCharge {
 public:
  /// Both arguments must outlive it.
  TmpfsCharge(JobReservation& reservation, const RunOptions& options)
      : reservation_(reservation), options_(options) {}

  /// Call this before `bytes` more are written to `destination`. It may wait for the budget.
  [[nodiscard]] Result<> add(Bytes bytes, const Destination& destination);

 private:
  JobReservation& reservation_;
  const RunOptions& options_;
  std::mutex mutex_;
  Bytes written_;
  Bytes charged_;
};

}  // namespace tidepool::pipeline
