#pragma once

#include <string>
#include <vector>

#include <tidepool/pipeline/devices.h>
#include <tidepool/pipeline/plan.h>

/// Formats the results of the local commands for people.
namespace tidepool::cli {

/// Describes a plan as text for people: what the job reads and makes, and for each domain every term, the
/// sums, and whether it fits. `planned` is the plan's total, less any headroom that `limits` has no room for.
[[nodiscard]] std::string plan_table(const JobPlan& plan, const Demand& planned, const Limits& limits,
                                     std::size_t width);

/// Describes a media file and each of its tracks, as text for people.
[[nodiscard]] std::string media_table(const MediaInfo& media, std::size_t width);

/// Describes the GPUs and what they can do, as text for people. If there are none, one line says so.
[[nodiscard]] std::string device_table(const std::vector<Device>& devices);

}  // namespace tidepool::cli
