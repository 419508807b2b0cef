#pragma once

#include <chrono>

#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

using Time = std::chrono::nanoseconds;
using Seconds = std::chrono::duration<double>;

/// Matroska rounds times to this, so two that differ by no more count as the same.
inline constexpr Time frame_time_tolerance = std::chrono::milliseconds{1};

[[nodiscard]] constexpr double in_seconds(Time time) { return Seconds{time}.count(); }

/// A frame rate or an aspect ratio as one number.
[[nodiscard]] constexpr double value_of(Fraction fraction) {
  return 1.0 * fraction.numerator / fraction.denominator;
}

}  // namespace tidepool::pipeline
