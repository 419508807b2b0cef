#include "service/pipeline/run/job_reservation.h"

#include <algorithm>

#include <fmt/format.h>

#include "pool/backends/host/system.h"
#include "service/pipeline/fields.h"

namespace tidepool::pipeline {

std::string holder_name_of(const Job& job) {
  return "the job for " + job.outputs.front().path.filename().string();
}

Result<std::unique_ptr<JobReservation>> JobReservation::reserve(const JobPlan& plan,
                                                                const RunOptions& options) {
  Budget shared = options.budget ? *options.budget : Budget{Limits::automatic()};
  const std::string name = holder_name_of(plan.job);
  auto whole = check_fit(plan, shared.limits()).and_then([&] { return shared.reserve({name}); });
  if (!whole) {
    return fail(std::move(whole.error()));
  }
  Budget parts = shared.within_ticket(whole->ticket(), name);
  return parts.reserve({"the job's codecs and process"}).and_then([&](Reservation overheads) {
    auto reservation = std::make_unique<JobReservation>(std::move(*whole), parts, std::move(overheads));
    return reservation->reserve_for(plan, {options.wait_timeout, options.stop, options.on_wait}).map([&] {
      return std::move(reservation);
    });
  });
}

Result<> JobReservation::reserve_for(const JobPlan& plan, const Wait& wait) {
  std::unique_lock lock{mutex_};
  const Demand floor = asked_ = larger_of(floor_, plan.memory.floor());
  waiting_for_floor_ = true;
  lock.unlock();
  const Result<> reserved = whole_.set_floor(floor, wait);
  lock.lock();
  waiting_for_floor_ = false;
  return reserved.map([&] {
    floor_ = floor;
    overheads_due_ = plan.memory.sum(Term::Kind::overhead);
    charge_overheads_locked();
  });
}

Result<> JobReservation::charge_tmpfs(Bytes bytes, const std::string& output, const Wait& wait) {
  // The plan has this much to spare, so that a small output does not raise the floor.
  constexpr Bytes planned_bytes = mib(4);
  const std::scoped_lock tmpfs_lock{tmpfs_mutex_};
  tmpfs_written_ += bytes;
  const Bytes charged = files_floor_[Domain::host()];
  if (tmpfs_written_ <= planned_bytes + charged) {
    return {};
  }
  const Bytes due = (tmpfs_written_ - planned_bytes).rounded_up(mib(4));
  const std::string cause = fmt::format("'{}' is written to tmpfs, where its {} so far are memory", output,
                                        to_string(tmpfs_written_));
  constexpr const char* advice = "Write it to a disk, or give the job more memory.";
  // The outputs of earlier jobs on the same tmpfs are in no budget, but the kernel counts them.
  if (const Bytes left = host::available_memory(); left < due - charged + last_reserve) {
    return fail(
        errc::out_of_memory,
        fmt::format("{}, and the machine or its cgroup has only {} left. {}", cause, to_string(left), advice),
        output_field("path"));
  }
  const Demand floor{Domain::host(), due};
  Result<> reserved = files_ ? files_->set_floor(floor, wait)
                             : parts_.reserve({"the output", floor}, wait).map([&](Reservation made) {
                                 files_ = std::move(made);
                               });
  if (reserved) {
    files_charge_.reset();
    // Within a floor, this cannot fail.
    (void)files_->charge(floor).map([&](Charge made) { files_charge_ = std::move(made); });
    const std::scoped_lock lock{mutex_};
    files_floor_ = floor;
  } else if (Error& error = reserved.error(); !error.is(errc::cancelled)) {
    error.message = fmt::format("{}. {} For that, {}", cause, advice, error.message);
    error.field = output_field("path");
  }
  return reserved;
}

/// The pools of an earlier video format may fill the job's floor for a moment, so each sample tries this
/// again until it succeeds.
void JobReservation::charge_overheads_locked() {
  if (overheads_due_ && overheads_.ask_for_floor(*overheads_due_)) {
    charge_.reset();
    // Within a floor, this cannot fail.
    (void)overheads_.charge(*overheads_due_).map([&](Charge made) { charge_ = std::move(made); });
    overheads_due_.reset();
  }
}

JobReservation::JobUsage JobReservation::usage_locked() const {
  const BudgetSnapshot parts = parts_.snapshot();
  // A tmpfs file's pages are not in the process's resident memory, so their floor does not cover any of that.
  return {larger_of(floor_, parts.reserved) - files_floor_,
          parts.allocated,
          floor_,
          unplanned_,
          larger_of(peak_, parts.peak_allocated),
          waiting_for_floor_ || !parts.waiters.empty(),
          parts.peak_allocated - parts.outside_pools,
          parts.pressure};
}

JobReservation::JobUsage JobReservation::usage() const {
  const std::scoped_lock lock{mutex_};
  return usage_locked();
}

JobReservation::JobUsage JobReservation::charge_excess(const Demand& observed, const Demand& covered_before) {
  std::unique_lock lock{mutex_};
  charge_overheads_locked();
  JobUsage now = usage_locked();
  now.unplanned = {};
  for (const auto& [domain, bytes] : observed - larger_of(now.covered, covered_before)) {
    now.unplanned = now.unplanned + Demand::only_in(domain, bytes.rounded_up(mib(1)));
  }
  unplanned_ = now.unplanned;
  peak_ = now.peak = larger_of(now.peak, now.allocated + now.unplanned);
  lock.unlock();
  whole_.report_unplanned(now.unplanned);
  return now;
}

Error JobReservation::for_whole_job(Error error) const {
  if (error.shortfall) {
    Shortfall& shortfall = *error.shortfall;
    const Domain domain =
        Domain::gpu(shortfall.domain, false);  // Domains compare by name, so this matches the host too.
    const Bytes missing = shortfall.needed - shortfall.available;
    const BudgetSnapshot parts = parts_.snapshot();
    const std::scoped_lock lock{mutex_};
    const Bytes asked = std::max(asked_[domain], parts.peak_needed[domain]) + unplanned_[domain];
    // A pool that could not borrow a frame has asked for no floor.
    const Bytes held = std::max(floor_[domain], parts.reserved[domain]);
    shortfall.needed = asked > floor_[domain] ? asked : held + missing;
    shortfall.available = std::min(shortfall.needed - missing, parts.limits.of(domain));
    if (error.is(errc::over_budget)) {
      // This makes the excess at least double from one run to the next.
      Bytes more = std::min(std::max(unplanned_[domain], shortfall.needed / 8),
                            parts.limits.of(domain) - shortfall.needed);
      if (std::ranges::any_of(floor_, [&](const auto& entry) {
            return entry.first == domain && entry.first.is_integrated();
          })) {
        more = std::min(more, parts.limits.host - (floor_ + unplanned_)[Domain::host()]);
      }
      shortfall.needed += more;
    }
  }
  return error;
}

}  // namespace tidepool::pipeline
