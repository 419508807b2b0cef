#pragma once

#include <optional>
#include <span>
#include <vector>

#include "service/pipeline/backends/providers.h"

namespace tidepool::pipeline {

/// The point in a branch after the first `filters` of its route.
struct FilterTap {
  std::size_t branch = 0;
  std::size_t filters = 0;

  bool operator==(const FilterTap&) const = default;
};

/// Where a branch takes its frames from, and what is left to do to them.
struct BranchRoute {
  /// Empty for the end of the decode chain.
  std::optional<FilterTap> tap;
  std::vector<VideoFilter> filters;
};

/// Gives each branch the cheapest source that keeps its quality. Videos of equal pictures are scaled, rotated
/// and tone-mapped once, and a small one is scaled from the smallest that is at least twice as wide and high.
/// A GPU scales from the `decoded` frames, and its videos share only the CPU's tone mapping. A pure function,
/// whose taps never form a cycle.
[[nodiscard]] std::vector<BranchRoute> route_branches(std::span<const BranchRequest> branches,
                                                      const PooledFrames& decoded);

}  // namespace tidepool::pipeline
