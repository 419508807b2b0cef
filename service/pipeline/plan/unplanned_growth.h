#pragma once

#include <tidepool/pipeline/plan.h>

namespace tidepool::pipeline {

/// The most times that a job is started again because its stream needed more memory than it had.
inline constexpr std::uint32_t max_reruns = 8;

/// The memory that a run has shown its stream to need beyond the plan's floor, as when the resolution rises
/// midway. The output's size stays the same, so this hardly depends on the encoder's settings. Growth on an
/// integrated GPU is in both figures.
struct UnplannedGrowth {
  Bytes host;
  Bytes device;

  /// The part of `limits` that is left for the plan itself.
  [[nodiscard]] Limits taken_from(const Limits& limits) const {
    return {limits.host - host, limits.device - device};
  }
  bool operator==(const UnplannedGrowth&) const = default;
};

/// What a queue knows of a job from admitting it and from earlier runs.
struct QueuedRun {
  /// The settings that have been lowered so far. The job already has the lowered values.
  std::vector<Adjustment> adjustments;
  UnplannedGrowth growth;
};

}  // namespace tidepool::pipeline
