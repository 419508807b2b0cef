#pragma once

#include <algorithm>
#include <cmath>

#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/header.h"

namespace tidepool::pipeline {

/// Converts a container's aperture to margins of the decoded picture. The margins are zero if the aperture is
/// invalid, or if it only repeats a crop that the bitstream already applies.
[[nodiscard]] inline Crop crop_for(const Aperture& aperture, std::uint32_t width, std::uint32_t height) {
  const auto margins = [](double start, double length,
                          double whole) -> std::pair<std::uint32_t, std::uint32_t> {
    length = std::round(length);
    if (length < 2 || length >= whole) {
      return {};
    }
    const double before = std::clamp(std::floor(start), 0.0, whole - length);
    return {static_cast<std::uint32_t>(before), static_cast<std::uint32_t>(whole - length - before)};
  };
  const auto [left, right] = margins(aperture.left, aperture.width, width);
  const auto [top, bottom] = margins(aperture.top, aperture.height, height);
  return {left, top, right, bottom};
}

}  // namespace tidepool::pipeline
