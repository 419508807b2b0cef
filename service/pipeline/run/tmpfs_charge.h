#pragma once

#include <mutex>

#include "service/pipeline/run/allowance.h"
#include "service/pipeline/storage/destination.h"

namespace tidepool::pipeline {

/// Whether an output, or the scratch file of one that goes to a bucket, is on a filesystem that lives in
/// memory.
[[nodiscard]] bool is_on_tmpfs(const Destination& destination);

/// Charges what a job writes to tmpfs to its memory, since the kernel can never take those pages back. No
/// plan can know how large an output will be, so the job's floor rises as it writes. Thread-safe.
class TmpfsCharge {
 public:
  /// Both must outlive it.
  TmpfsCharge(Allowance& allowance, const RunOptions& options) : allowance_(allowance), options_(options) {}

  /// Call it before so many more bytes are written to `destination`. It may wait for the budget.
  [[nodiscard]] Result<> add(Bytes bytes, const Destination& destination);

 private:
  Allowance& allowance_;
  const RunOptions& options_;
  std::mutex mutex_;
  Bytes written_;
  Bytes charged_;
};

}  // namespace tidepool::pipeline
