#pragma once

#include <optional>
#include <vector>

#include <tidepool/pipeline/run.h>

#include "service/pipeline/plan/unplanned_growth.h"

namespace tidepool::jobs {

using pipeline::UnplannedGrowth;

using pipeline::most_reruns;

/// A job's memory in one domain.
struct Figures {
  /// What the scheduler reserves.
  Bytes floor;
  /// The most that the job will use: its floor, and the headroom that it may borrow.
  Bytes planned;
  Bytes accounted_peak;
  /// Empty where the kernel does not say.
  std::optional<Bytes> observed_peak;
  /// The part of `floor` that the plan did not foresee. Clients do not see it.
  Bytes rise;
  Basis basis = Basis::estimated;
};

/// A job uses the host and at most one GPU. What an integrated GPU holds is in the host's planned and
/// accounted figures too, but not in its observed one.
struct Memory {
  Figures host;
  Figures device;
  std::optional<Domain> gpu;

  [[nodiscard]] static Memory of(const JobPlan& plan, const Demand& planned);

  [[nodiscard]] Demand floor() const;
  [[nodiscard]] UnplannedGrowth rise() const { return {host.rise, device.rise}; }
  /// The first domain in which the floor is above the limit.
  [[nodiscard]] std::optional<Shortfall> lack(const Limits& limits) const;
  [[nodiscard]] bool fits(const Limits& limits) const { return !lack(limits); }
  /// The best figure for what was used: observed where there is one, else accounted.
  [[nodiscard]] Bytes host_peak() const;
  /// The larger of accounted and observed, since the kernel's figure is sampled and can miss a peak.
  [[nodiscard]] Bytes device_peak() const;

  /// Gives up the headroom that `limits` has no room for. The floors stay.
  void trim_to(const Limits& limits);
  /// Raises the floors to `needed` where they are below it, and the planned bytes by as much.
  void grow(const Demand& needed);
  /// The same for the one domain of a shortfall. An integrated GPU's rise is the host's too.
  void grow(const Shortfall& shortfall);
  /// Adds to a new plan's figures what a run of an earlier one has shown.
  void add(const UnplannedGrowth& rise);
};

/// What is known of a job by planning and running it.
struct Status {
  /// Empty until the job is planned.
  std::optional<Effective> effective;
  Memory memory;
  Progress progress;
  /// Empty until they are published.
  std::vector<Report::File> outputs;
  std::vector<Warning> warnings;
  /// Set while a running job waits for memory. It is not stored.
  std::optional<Error> waits_for;
  /// What the worker is seen to hold now: its resident memory, and that on its GPU where the kernel says. It
  /// is not stored.
  Demand observed;

  [[nodiscard]] static Status of(const JobPlan& plan, const Demand& planned);
  /// The floors and the planned bytes follow the job's floor up.
  void update(const Progress& latest);
  void update(const Report& report);
  /// Takes a worker's news of an admitted job. Floors and planned bytes only rise, and the record of what was
  /// fitted stays, since the worker is given settings that are already lowered.
  void absorb(Status latest);
};

/// What a run is about to publish.
struct Publication {
  /// The job's final status.
  Status result;
  /// Printable text by which `Workers::clear_up` knows the files again.
  std::string receipt;
  /// The one that made them.
  std::uint32_t attempt = 0;
};

}  // namespace tidepool::jobs
