#pragma once

#include <optional>

#include <tidepool/pipeline/run.h>

namespace tidepool::pipeline {

/// A job's memory: one reservation, within which its overheads are charged and its pools draw.
class Allowance {
 public:
  /// Waits its turn, as `options` allows.
  [[nodiscard]] static Result<Allowance> reserve(const JobPlan& plan, const RunOptions& options);

  [[nodiscard]] const Budget& budget() const { return budget_; }

  /// Charges whatever the kernel sees the job use on a GPU beyond what is accounted, so that others cannot
  /// have it. Fails as `Reservation::charge` does. The account is never lowered, since a plan allows for a
  /// peak to come.
  [[nodiscard]] Result<> correct(const Domain& gpu, Bytes observed);

 private:
  Allowance(Budget budget, Reservation overheads, Charge charge)
      : budget_(std::move(budget)), overheads_(std::move(overheads)) {
    charges_.push_back(std::move(charge));
  }

  Budget budget_;
  Reservation overheads_;
  std::vector<Charge> charges_;
};

}  // namespace tidepool::pipeline
