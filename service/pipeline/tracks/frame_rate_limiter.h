#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include <gst/gst.h>

#include "service/pipeline/backends/video_chain.h"
#include "service/pipeline/libav/times.h"

namespace tidepool::pipeline {

/// Chooses the frames that a branch keeps under `max_frame_rate`. It never repeats a frame.
class FrameRateLimiter {
 public:
  /// `source` and `output` are nominal rates. They are equal if the source is within the ceiling, and then
  /// only the bursts of a variable rate lose frames.
  FrameRateLimiter(Fraction source, Fraction output, double ceiling);

  struct KeptFrame {
    Time time;
    /// Empty if the frame keeps its own duration.
    std::optional<Time> duration;
  };

  /// Takes each frame's time, in order. The result is empty for a frame to drop.
  [[nodiscard]] std::optional<KeptFrame> next(Time time);

 private:
  bool lowers_rate_;
  /// In nanoseconds: the least average distance between kept frames, and how early a frame may come.
  double period_;
  double tolerance_;
  std::optional<Time> first_;
  /// When the next frame is due, in periods since the first.
  double due_ = 0;
};

/// Applies a rendition's `max_frame_rate` at the input of the first element of its branch, so that no filter
/// works on a frame that is dropped. The result counts the dropped frames.
[[nodiscard]] std::shared_ptr<const std::atomic<std::uint64_t>> limit_frame_rate(GstElement* first,
                                                                                 const VideoTrack& source,
                                                                                 const Rendition& rendition);

}  // namespace tidepool::pipeline
