#include "service/pipeline/input/coded/presentation_clock.h"

#include <algorithm>

extern "C" {
#include <libavutil/mathematics.h>
}

#include "service/pipeline/plan/picture.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// No codec shows a frame before more than this many that are stored ahead of it.
constexpr std::size_t deepest_reordering = 16;

AVRational rational_rate_of(const VideoTrack& track) {
  const Fraction rate = track.frame_rate.value_or(default_frame_rate);
  return {static_cast<int>(rate.numerator), static_cast<int>(rate.denominator)};
}

}  // namespace

PresentationClock::PresentationClock(const VideoTrack& track, const InputFormat& format, bool snaps)
    : format_(format),
      frame_rate_(rational_rate_of(track)),
      frame_length_(time_of(1, av_inv_q(frame_rate_)).value_or(40ms)),
      start_delay_(stats_of(track).start_delay),
      untimed_(format.has(InputFormat::untimed)),
      has_slots_(!untimed_ &&
                 (format.has(InputFormat::decoding_times_only) || stats_of(track).timed_in_stored_order)),
      needs_order_(has_slots_ || !format.has(InputFormat::indexed) || track.interlaced),
      // Matroska stores no decoding times, and libavformat cannot work them out without a decoder.
      keeps_decoding_times_(!has_slots_ && !stats_of(track).has_bad_decoding_times &&
                            (format.has_sample_tables() || format.has(InputFormat::clock_jumps))),
      snaps_(snaps || untimed_),
      most_unsorted_(!needs_order_ ? 0
                     : track.codec == "h264" || track.codec == "hevc"
                         ? deepest_reordering * (track.interlaced ? 2 : 1)
                         : 1) {}

Time PresentationClock::snapped(Time time) {
  grid_origin_ = grid_origin_.value_or(time);
  const std::int64_t frames = av_rescale_q((time - *grid_origin_).count(), nanosecond, av_inv_q(frame_rate_));
  const Time even = *grid_origin_ + time_of(frames, av_inv_q(frame_rate_)).value_or(0ns);
  return snaps_ && std::chrono::abs(time - even) <= 1ms ? even : time;
}

void PresentationClock::take_slot(CodedFrame& frame) {
  const std::optional<Time> stated =
      frame.shown && (format_.has(InputFormat::indexed) || !frame.decoded) ? frame.shown : frame.decoded;
  Time slot = last_slot_ ? last_slot_->end : 0ns;
  if (stated) {
    slot = std::max(*stated - start_delay_, std::min<Time>(*stated, 0ns));
    slot = last_slot_ ? std::max<Time>(slot, last_slot_->start + 1ms) : slot;
  }
  slots_.push_back(slot);
  last_slot_ = {slot, slot + frame.length};
  frame.shown = frame.decoded = std::nullopt;
}

/// Where two recordings are joined, the second may begin before the first has ended. A long overlap moves all
/// that follows. After a short one the video runs at twice its speed until it is in step with the audio
/// again.
void PresentationClock::remove_overlap(CodedFrame& frame) {
  constexpr Time longest_overlap = 1s;
  Time shown = *frame.shown + offset_;
  if (frame.starts_decoding() && !frame.hidden && !recent_.empty() && shown <= std::ranges::max(recent_)) {
    const Time free_from = std::ranges::max(recent_) + frame.length;
    frame.discontinuous = true;
    overlap_ = {shown, free_from};
    if (overlap_.length() > longest_overlap) {
      offset_ += std::exchange(overlap_, {}).length();
      shown = free_from;
    }
  }
  if (overlap_.length() > 0ns && shown < overlap_.end + overlap_.length()) {
    shown = overlap_.end + (shown - overlap_.start) / 2;
  }
  frame.shown = snapped(shown);
  frame.decoded = frame.decoded ? std::optional{*frame.decoded + offset_} : std::nullopt;
  if (!frame.hidden) {
    recent_.push_back(*frame.shown);
  }
  if (recent_.size() > deepest_reordering) {
    recent_.pop_front();
  }
}

void PresentationClock::push(CodedFrame frame) {
  if (frame.starts_decoding() || frame.discontinuous) {
    flush();
  }
  if (frame.length <= 0ns || (untimed_ && !format_.has(InputFormat::frame_lengths))) {
    frame.length = frame.field ? frame_length_ / 2 : frame_length_;
  } else if (snaps_ && std::chrono::abs(frame.length - frame_length_) <= 1ms) {
    frame.length = frame_length_;
  }
  met_keyframe_ = met_keyframe_ || frame.keyframe;
  if (untimed_) {
    frame.shown = frame.decoded = std::nullopt;
    // A raw stream's time begins with the first picture that a decoder can show.
    frame.length = met_keyframe_ ? frame.length : 0ns;
  } else if (has_slots_) {
    take_slot(frame);
  } else if (frame.shown) {
    remove_overlap(frame);
  }
  unsorted_.push_back({popped_ + frames_.size(), frame});
  frames_.push_back(frame);
  // A frame with a damaged order could otherwise wait for ever, and keep all later packets waiting.
  constexpr std::size_t longest_wait = 256;
  if (!is_ready() && frames_.size() > longest_wait) {
    flush();
  } else if (unsorted_.size() > most_unsorted_) {
    place_earliest();
  }
}

void PresentationClock::place_earliest() {
  const auto earliest =
      std::ranges::min_element(unsorted_, {}, [](const UnsortedFrame& entry) { return entry.frame.order; });
  const CodedFrame& frame = earliest->frame;
  Time time{};
  if (frame.shown) {
    time = *frame.shown;
  } else if (has_slots_) {
    time = snapped(slots_.front());
    slots_.pop_front();
  } else {
    time = snapped(std::max(placed_end_, frame.decoded).value_or(0ns));
  }
  if (!frame.shown) {
    frames_[earliest->number - popped_].shown = time;
  }
  placed_end_ = time + frame.length;
  unsorted_.erase(earliest);
}

void PresentationClock::flush() {
  while (!unsorted_.empty()) {
    place_earliest();
  }
}

CodedFrame PresentationClock::pop() {
  const CodedFrame frame = frames_.front();
  frames_.pop_front();
  ++popped_;
  return frame;
}

}  // namespace tidepool::pipeline
