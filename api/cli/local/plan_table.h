#pragma once

#include <string>

#include <tidepool/pipeline/plan.h>

namespace tidepool::cli {

/// Describes a plan as text for people: what the job reads and makes, and for each domain every term, the
/// sums, and whether it fits. `planned` is the plan's total, less any headroom that `limits` has no room for.
[[nodiscard]] std::string plan_table(const JobPlan& plan, const Demand& planned, const Limits& limits,
                                     std::size_t width);

}  // namespace tidepool::cli
