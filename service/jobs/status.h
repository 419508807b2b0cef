#pragma once

#include <optional>
#include <vector>

#include <tidepool/pipeline/run.h>

namespace tidepool::jobs {

/// A job's memory in one domain.
struct Figures {
  Bytes floor;
  /// The most that the job will use, which is what the scheduler reserves.
  Bytes planned;
  Bytes accounted_peak;
  /// Empty where the kernel does not say.
  std::optional<Bytes> observed_peak;
};

/// A job uses the host and at most one GPU. What an integrated GPU holds is in the host's planned and
/// accounted figures too, but not in its observed one.
struct Memory {
  Figures host;
  Figures device;
  std::optional<Domain> gpu;

  [[nodiscard]] static Memory of(const Plan& plan, const Demand& planned);

  [[nodiscard]] Demand planned() const;
  /// The best figure for what was used: observed where there is one, else accounted.
  [[nodiscard]] Bytes host_peak() const;
  /// The larger of accounted and observed, since the kernel's figure is sampled and can miss a peak.
  [[nodiscard]] Bytes device_peak() const;

  /// Gives up the headroom that `limits` has no room for. The floors stay.
  void trim_to(const Limits& limits);
  /// Plans for more after a run fell short. False, with nothing changed, when `limits` has no more to give.
  [[nodiscard]] bool grow(const Shortfall& shortfall, const Limits& limits);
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

  [[nodiscard]] static Status of(const JobPlan& plan, const Demand& planned);
  void update(const Progress& latest);
  void update(const Report& report);
};

}  // namespace tidepool::jobs
