#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include <tidepool/pipeline/run.h>

namespace tidepool::pipeline {

/// A job's memory: one reservation, within which its overheads are charged and its pools draw. Thread-safe.
class Allowance {
 public:
  /// Reserves the plan's floor. It waits its turn, as `options` allows.
  [[nodiscard]] static Result<std::unique_ptr<Allowance>> reserve(const JobPlan& plan,
                                                                  const RunOptions& options);

  [[nodiscard]] const Budget& budget() const { return parts_; }

  /// Moves to a plan, whole or not at all. The floor never falls. One call at a time.
  [[nodiscard]] Result<> cover(const JobPlan& plan, const Wait& wait);

  /// Reserves and charges so much in all for files that live in memory. One call at a time.
  [[nodiscard]] Result<> cover_files(Bytes bytes, const Wait& wait);

  /// How the job stands at one instant.
  struct Standing {
    /// What it may use without outgrowing its account.
    Demand covered;
    Demand allocated;
    /// The largest of its plans' floors.
    Demand floor;
    Demand unplanned;
    Demand peak;
    /// The job, or a pool of it, is in line for a floor.
    bool waiting = false;
    /// The most that its pools have held.
    Demand pooled;
    /// The machine is short of memory.
    bool pressure = false;
  };
  [[nodiscard]] Standing standing() const;

  /// Charges whatever the job is seen to use beyond what is covered, in place of the last such charge.
  /// `covered_before` is from before the observation, since a frame may have been freed after it. One call at
  /// a time.
  Standing correct(const Demand& observed, const Demand& covered_before = {});
  /// Fails with `over_budget` when the job must stop because of that charge.
  [[nodiscard]] Result<> check_unplanned() const { return whole_.check_unplanned(); }

  /// Restates a part's shortfall as that of the whole job. A job that was stopped for outgrowing its plan may
  /// still have been growing, so it is said to need more than it had come to, if the limit allows.
  [[nodiscard]] Error for_whole_job(Error error) const;

  /// Use `reserve`.
  Allowance(Reservation whole, Budget parts, Reservation overheads)
      : whole_(std::move(whole)), parts_(std::move(parts)), overheads_(std::move(overheads)) {}

 private:
  void charge_overheads_locked();
  [[nodiscard]] Standing standing_locked() const;

  Reservation whole_;
  Budget parts_;
  Reservation overheads_;
  std::optional<Reservation> files_;
  std::optional<Charge> files_charge_;

  mutable std::mutex mutex_;
  std::optional<Charge> charge_;
  std::optional<Demand> overheads_due_;
  bool covering_ = false;
  Demand floor_;
  Demand files_floor_;
  Demand asked_;
  Demand unplanned_;
  Demand peak_;
};

}  // namespace tidepool::pipeline
