#pragma once

#include <optional>

#include <tidepool/pipeline/plan.h>

// An HLS output and a DASH output of one job share their segments if they have the same settings, and are
// both files or both in one bucket. The HLS output owns the segments. The DASH output has no tracks of its
// own, and is only a manifest. These functions look at the job's text alone.
namespace tidepool::pipeline {

/// The output that shares its segments with output `index`. An output has at most one such partner.
[[nodiscard]] std::optional<std::uint32_t> segment_partner(const Job& job, std::uint32_t index);
/// That partner, if it is the one that owns the segments.
[[nodiscard]] std::optional<std::uint32_t> segment_owner(const Job& job, std::uint32_t index);

/// The path of one partner from the other's folder.
[[nodiscard]] std::string relative_manifest_path(const Output& to, const Output& from);

/// Gives each output that has `segments_of` the tracks of that output, for users to see.
void describe_shared_segments(Effective& effective);

}  // namespace tidepool::pipeline
