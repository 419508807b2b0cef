#pragma once

#include <string>
#include <vector>

#include "service/pipeline/backends/software/memory_model.h"

namespace tidepool::fit {

/// One setting of one codec to measure.
struct Point {
  pipeline::software::Footprint footprint;
  /// A gst-launch line in which an `adaptivepool` named `pool` has all the raw frames.
  std::string line;
  /// How many CPUs the machine should seem to have.
  std::uint32_t cpus = 1;
  /// A shell command that makes the line's input in the current folder, if it needs one.
  std::string preparation;
};

[[nodiscard]] std::vector<Point> encoder_points();
[[nodiscard]] std::vector<Point> decoder_points();

}  // namespace tidepool::fit
