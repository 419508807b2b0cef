#pragma once

#include <optional>
#include <string>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/plan/unplanned_growth.h"

// Searches for settings under which a plan's floor is within a budget.
namespace tidepool::pipeline {

/// The first domain in which the floor is above the limit, if there is one.
[[nodiscard]] std::optional<Shortfall> shortfall_of(const Plan& memory, const Limits& limits);

/// The most that a job will use: its plan's total, less the headroom that `limits` has no room for. For a
/// plan that does not fit, it is the total.
[[nodiscard]] Demand planned_memory(const Plan& memory, const Limits& limits);

/// Lowers the settings of a job with `fit` until its floor and `growth` are within `limits`. If no settings
/// are low enough, the result has the lowest.
[[nodiscard]] ExecutionPlan nearest_fit(ExecutionPlan plan, const Limits& limits,
                                        const UnplannedGrowth& growth = {});

/// Lists the settings that were lowered, for a message: `threads 1 and lookahead 0`.
[[nodiscard]] std::string fitted_settings(const Effective& effective);

/// Suggests settings that would fit, for a message: `lookahead 25`, or `threads 1 and lookahead 8` if no
/// single setting is enough. The least costly change is tried first. The result is empty when nothing helps.
[[nodiscard]] std::string settings_that_fit(const ExecutionPlan& plan, const Limits& limits);

}  // namespace tidepool::pipeline
