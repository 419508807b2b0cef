#pragma once

#include <deque>
#include <vector>

#include "service/pipeline/input/coded/coded_frame.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/input_format.h"

namespace tidepool::pipeline {

/// Gives each frame of a video that is not decoded the time at which it is shown. Where the container lacks
/// that time, the clock sorts the frames as a decoder would, so a frame may wait for later ones.
class PresentationClock {
 public:
  /// With `snaps`, a time within a millisecond of the frame rate's even spacing is moved onto it.
  PresentationClock(const VideoTrack& track, const InputFormat& format, bool snaps);

  /// Whether the frames that are pushed must have their true `order`.
  [[nodiscard]] bool needs_order() const { return needs_order_; }
  /// Whether the frames keep decoding times that a muxer can use.
  [[nodiscard]] bool keeps_decoding_times() const { return keeps_decoding_times_; }
  [[nodiscard]] const InputFormat& format() const { return format_; }
  [[nodiscard]] Time frame_length() const { return frame_length_; }

  /// Takes the frames in the order that they are stored.
  void push(CodedFrame frame);
  /// Gives every frame so far its time.
  void flush();

  /// The frames that have not been popped. Those whose `shown` is empty are still waiting.
  [[nodiscard]] const std::deque<CodedFrame>& frames() const { return frames_; }
  [[nodiscard]] bool is_ready() const { return !frames_.empty() && frames_.front().shown; }
  /// The clock must be ready.
  CodedFrame pop();

 private:
  struct UnsortedFrame {
    std::uint64_t number;
    CodedFrame frame;
  };

  [[nodiscard]] Time snapped(Time time);
  void take_slot(CodedFrame& frame);
  void remove_overlap(CodedFrame& frame);
  void place_earliest();

  const InputFormat& format_;
  const AVRational frame_rate_;
  const Time frame_length_;
  const Time start_delay_;
  const bool untimed_;
  /// The container's times rise in the order that the frames are stored. They are the slots that the frames
  /// fill in the order that they are shown.
  const bool has_slots_;
  const bool needs_order_;
  const bool keeps_decoding_times_;
  const bool snaps_;
  const std::size_t most_unsorted_;

  std::deque<CodedFrame> frames_;
  std::uint64_t popped_ = 0;
  std::vector<UnsortedFrame> unsorted_;
  std::deque<Time> slots_;
  std::optional<Span> last_slot_;
  /// When the frame that was placed last ends.
  std::optional<Time> placed_end_;
  bool met_keyframe_ = false;
  std::optional<Time> grid_origin_;

  /// The latest times of the container, the sum of its long steps back, and the range that the last short
  /// step back covers twice.
  std::deque<Time> recent_;
  Time offset_{};
  Span overlap_;
};

}  // namespace tidepool::pipeline
