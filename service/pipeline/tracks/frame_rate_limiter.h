#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include <gst/gst.h>
#include <tidepool/pipeline/plan.h>

#include "service/pipeline/backends/video_chain.h"
#include "service/pipeline/libav/times.h"
#include "service/pipeline/tracks/video_feed.h"

namespace tidepool::pipeline {

/// Chooses the frames that a branch keeps under `max_frame_rate`, and times them. It never repeats a frame.
/// A frame that comes too soon after a kept one is delayed if it is still on screen when the next is due.
class FrameRateLimiter {
 public:
  /// `source` and `output` are nominal rates. They are equal if the source is within the ceiling, and then
  /// only the bursts of a variable rate lose frames.
  FrameRateLimiter(Fraction source, Fraction output, double ceiling);

  /// Takes each frame's time on screen, in order. Returns its time on screen in the output, which lasts until
  /// the next frame that is kept, or nothing for a frame to drop.
  [[nodiscard]] std::optional<Span> next(Span shown);

 private:
  bool lowers_rate_;
  /// The least average distance between kept frames, in nanoseconds.
  double period_;
  /// How early a frame may come, in periods.
  double slack_;
  /// How much further from its slot a frame may be, in periods. A source just above the ceiling drifts slowly
  /// across the grid, and its jitter would otherwise skip one slot and drop one frame again and again.
  double hysteresis_;
  std::optional<Time> first_;
  /// When the next frame is due, in periods since the first.
  double due_ = 0;
};

/// Applies a rendition's `max_frame_rate` at the `identity` that starts its branch, so that no filter works
/// on a frame that is dropped. It holds each frame until the next one arrives. `feed` must outlive the
/// graph's streaming threads. The result counts the dropped frames.
[[nodiscard]] std::shared_ptr<const std::atomic<std::uint64_t>> limit_frame_rate(GstElement* head,
                                                                                 const Rendition& rendition,
                                                                                 const JobPlan& plan,
                                                                                 const VideoFeed& feed);

}  // namespace tidepool::pipeline
