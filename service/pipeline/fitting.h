#pragma once

#include <optional>
#include <string>

#include <tidepool/pipeline/plan.h>

/// Searches for settings under which a plan's floor is within a budget.
namespace tidepool::pipeline {

/// The first domain in which the floor is above the limit.
[[nodiscard]] std::optional<Shortfall> shortfall_of(const Plan& memory, const Limits& limits);

/// For messages: `lookahead 25`, or `threads 1 and lookahead 8` where no single setting is enough. It tries
/// first what costs the least, and is empty when nothing helps.
[[nodiscard]] std::string settings_that_fit(const JobPlan& plan, const Limits& limits);

}  // namespace tidepool::pipeline
