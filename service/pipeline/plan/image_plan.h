#pragma once

#include "service/pipeline/libav/times.h"
#include "service/pipeline/output/storyboard_layout.h"
#include "service/pipeline/spec/images.h"

namespace tidepool::pipeline {

/// How much of the video a poster searches for a frame that is not blank.
inline constexpr Time longest_blank_search = std::chrono::seconds{30};

/// The most coded video that waits until it is known whether any picture needs it.
inline constexpr Bytes skipped_gop_bytes = mib(8);

/// The pictures of one image output, with the defaults filled in.
struct ImagePlan : ImageOutputType {
  /// The time of the first picture. It is empty for an animation, and for a poster that searches for a frame
  /// that is not blank.
  std::optional<Time> first;
  /// The time between the pictures of a series or a storyboard.
  std::optional<Time> every;
  storyboard::SheetGrid grid;
  /// From 0, the best, to 51.
  double quality = 0;
  /// An upper estimate of the pictures in a series or a storyboard.
  std::uint64_t count = 0;

  [[nodiscard]] bool searches() const { return kind == ImageKind::poster && !first; }
};

}  // namespace tidepool::pipeline
