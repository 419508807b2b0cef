#pragma once

#include <optional>
#include <vector>

#include <tidepool/pipeline/run.h>

#include "service/pipeline/plan/unplanned_growth.h"

namespace tidepool::jobs {

using pipeline::max_reruns;
using pipeline::UnplannedGrowth;

/// A job's memory in one domain.
struct MemoryFigures {
  /// What the scheduler reserves.
  Bytes floor;
  /// The most that the job will use: its floor, and the headroom that it may borrow.
  Bytes planned;
  Bytes accounted_peak;
  /// Empty where the kernel does not report it.
  std::optional<Bytes> observed_peak;
  /// The part of `floor` that the plan did not foresee. Clients do not see it.
  Bytes unplanned_growth;
  Basis basis = Basis::estimated;
};

/// A job uses the host and at most one GPU. What an integrated GPU holds is in the host's planned and
/// accounted figures too, but not in its observed one.
struct Memory {
  MemoryFigures host;
  MemoryFigures device;
  std::optional<Domain> gpu;

  [[nodiscard]] static Memory of(const JobPlan& plan, const Demand& planned);

  [[nodiscard]] Demand floor() const;
  [[nodiscard]] UnplannedGrowth unplanned_growth() const {
    return {host.unplanned_growth, device.unplanned_growth};
  }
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
  /// The same for the one domain of a shortfall. Growth on an integrated GPU also counts on the host.
  void grow(const Shortfall& shortfall);
  /// Adds the growth that an earlier run has shown to the figures of a new plan.
  void add(const UnplannedGrowth& growth);
};

/// What planning and running a job have found out about it.
struct Status {
  /// Empty until the job is planned.
  std::optional<Effective> effective;
  Memory memory;
  Progress progress;
  /// Empty until the outputs are published.
  std::vector<Report::File> outputs;
  std::vector<Warning> warnings;
  /// Set while a running job waits for memory. It is not stored.
  std::optional<Error> waits_for;
  /// The worker's present resident memory, and its GPU memory where the kernel reports that. It is not
  /// stored.
  Demand observed;
  /// What the probe found. Empty until the job is planned.
  std::optional<MediaInfo> input;

  [[nodiscard]] static Status of(const JobPlan& plan, const Demand& planned);
  /// If the job's floor has risen, the floors and the planned bytes rise with it.
  void update(const Progress& latest);
  void update(const Report& report);
  /// Merges in a worker's status of an admitted job. Floors and planned bytes never fall. The list of
  /// adjustments is kept, because the worker is given settings that are already lowered.
  void merge(Status latest);
};

/// What a run is about to publish.
struct Publication {
  /// The job's final status.
  Status result;
  /// Printable text by which `Workers::clean_up` recognises the files.
  std::string receipt;
  /// The attempt that made the files.
  std::uint32_t attempt = 0;
};

}  // namespace tidepool::jobs
