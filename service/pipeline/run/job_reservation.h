#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include <tidepool/pipeline/run.h>

namespace tidepool::pipeline {

/// When the machine or the cgroup has less than this left, the kernel's OOM killer is about to act.
inline constexpr Bytes last_reserve = mib(48);

/// The name under which a job appears in the snapshots and messages of a budget.
[[nodiscard]] std::string holder_name_of(const Job& job);

/// A job's reservation in the shared budget. The job's overheads are charged within it, and its pools draw on
/// it. Thread-safe.
class JobReservation {
 public:
  /// Reserves the plan's floor, and waits for it for as long as `options` allows.
  [[nodiscard]] static Result<std::unique_ptr<JobReservation>> reserve(const JobPlan& plan,
                                                                       const RunOptions& options);

  [[nodiscard]] const Budget& budget() const { return parts_; }

  /// Raises the floor to that of a new plan, in all domains or in none. The floor never falls. Calls must not
  /// overlap.
  [[nodiscard]] Result<> reserve_for(const JobPlan& plan, const Wait& wait);

  /// Call this before `bytes` more are written to an output on tmpfs, whose pages the kernel can never
  /// reclaim. No plan can know an output's size, so the job's floor rises as it writes. `output` is for
  /// messages.
  [[nodiscard]] Result<> charge_tmpfs(Bytes bytes, const std::string& output, const Wait& wait);

  /// The job's memory at one instant.
  struct JobUsage {
    /// What the job may use before any of it counts as unplanned.
    Demand covered;
    Demand allocated;
    /// The largest floor of any plan that the job has had.
    Demand floor;
    Demand unplanned;
    Demand peak;
    /// The job, or one of its pools, is waiting for a floor.
    bool waiting = false;
    /// The most that the job's pools have held.
    Demand pooled;
    /// The machine is short of memory.
    bool pressure = false;
  };
  [[nodiscard]] JobUsage usage() const;

  /// Charges what the job is observed to use beyond `covered`, replacing the last such charge.
  /// `covered_before` is from before the observation, because a frame may have been freed since. Calls must
  /// not overlap.
  JobUsage charge_excess(const Demand& observed, const Demand& covered_before = {});
  /// Fails with `over_budget` when the job must stop because of that charge.
  [[nodiscard]] Result<> check_unplanned() const { return whole_.check_unplanned(); }

  /// Turns the shortfall of one pool into that of the whole job. A job that was stopped for outgrowing its
  /// plan may still have been growing, so the result asks for more than it had reached, if the limit allows.
  [[nodiscard]] Error for_whole_job(Error error) const;

  /// This is public only for `std::make_unique`; use `reserve`.
  JobReservation(Reservation whole, Budget parts, Reservation overheads)
      : whole_(std::move(whole)), parts_(std::move(parts)), overheads_(std::move(overheads)) {}

 private:
  void charge_overheads_locked();
  [[nodiscard]] JobUsage usage_locked() const;

  Reservation whole_;
  Budget parts_;
  Reservation overheads_;

  /// It is locked before `mutex_`. A change of `files_floor_` needs both.
  std::mutex tmpfs_mutex_;
  Bytes tmpfs_written_;
  std::optional<Reservation> files_;
  std::optional<Charge> files_charge_;

  mutable std::mutex mutex_;
  std::optional<Charge> charge_;
  std::optional<Demand> overheads_due_;
  bool waiting_for_floor_ = false;
  Demand floor_;
  Demand files_floor_;
  Demand asked_;
  Demand unplanned_;
  Demand peak_;
};

}  // namespace tidepool::pipeline
