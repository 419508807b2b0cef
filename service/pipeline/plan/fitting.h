#pragma once

#include <optional>
#include <string>

#include <tidepool/pipeline/plan.h>

/// Searches for settings under which a plan's floor is within a budget.
namespace tidepool::pipeline {

/// What a run has shown its stream to need beyond the plan's floor, as when its resolution rises. The
/// output's size stays, so this hardly depends on the encoder's settings. An integrated GPU's is in both
/// figures.
struct UnplannedGrowth {
  Bytes host;
  Bytes device;

  /// What `limits` leave for the plan.
  [[nodiscard]] Limits taken_from(const Limits& limits) const {
    return {limits.host - host, limits.device - device};
  }
  bool operator==(const UnplannedGrowth&) const = default;
};

/// The first domain in which the floor is above the limit.
[[nodiscard]] std::optional<Shortfall> shortfall_of(const Plan& memory, const Limits& limits);

/// The most that a plan which fits will use: its total, less the headroom that `limits` has no room for.
[[nodiscard]] Demand reservation_for(const Plan& memory, const Limits& limits);

/// `fit_plan` for a stream that needs `rise` as well. Where no settings are enough, it gives the lowest.
[[nodiscard]] JobPlan nearest_fit(JobPlan plan, const Limits& limits, const UnplannedGrowth& rise = {});

/// For messages: `threads 1 and lookahead 0`.
[[nodiscard]] std::string fitted_settings(const Effective& effective);

/// For messages: `lookahead 25`, or `threads 1 and lookahead 8` where no single setting is enough. It tries
/// first what costs the least, and is empty when nothing helps.
[[nodiscard]] std::string settings_that_fit(const JobPlan& plan, const Limits& limits);

}  // namespace tidepool::pipeline
