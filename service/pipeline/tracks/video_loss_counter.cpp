#include "service/pipeline/tracks/video_loss_counter.h"

#include <algorithm>
#include <utility>

namespace tidepool::pipeline {

std::uint64_t VideoLossCounter::sent(const SentPacket& packet) {
  // The queue and the decoder together never delay a frame by nearly this many packets.
  constexpr std::size_t max_delay = 1024;
  const std::scoped_lock lock{mutex_};
  if (waiting_.size() == max_delay) {
    retire_oldest_locked();
  }
  waiting_.push_back({packet});
  return first_number_ + waiting_.size() - 1;
}

std::optional<Time> VideoLossCounter::decoded(std::optional<std::uint64_t> number, bool concealed) {
  const std::scoped_lock lock{mutex_};
  const bool known = number && *number >= first_number_ && *number - first_number_ < waiting_.size();
  auto entry =
      known ? waiting_.begin() + static_cast<std::ptrdiff_t>(*number - first_number_) : waiting_.end();
  if (!known) {
    // A parser made this frame from part of a packet. Crediting it to any waiting packet keeps the count
    // right.
    entry = std::ranges::find_if(
        waiting_, [](const PendingPacket& other) { return other.expected && !other.has_frame; });
  }
  if (entry != waiting_.end()) {
    entry->has_frame = true;
    entry->concealed = entry->concealed || concealed;
  }
  // At a keyframe, the decoding times of earlier packets that gave no frame are skipped.
  next_time_ =
      std::max({next_time_, first_number_, known && entry->keyframe && entry->expected ? *number : 0});
  return next_time_ - first_number_ < waiting_.size()
             ? std::optional{waiting_[next_time_++ - first_number_].decoded}
             : std::nullopt;
}

/// Whether a packet gave no frame only because the stream starts there and its references are absent.
bool VideoLossCounter::is_lead_in_locked(const PendingPacket& entry) {
  // The leading pictures of an open GOP follow the keyframe, are shown before it, and refer to the previous
  // GOP.
  const bool leading =
      stream_start_.keyframes == 1 && !entry.keyframe && stream_start_.first_frame &&
      (entry.shown == entry.decoded ? stream_start_.frames_since_keyframe == 1 &&
                                          entry.shown <= stream_start_.first_keyframe + entry.length * 16
                                    : entry.shown < stream_start_.first_keyframe);
  const bool recovering = stream_start_.at_recovery_point && stream_start_.keyframes <= 2 &&
                          entry.shown < stream_start_.first_frame.value_or(Time::max());
  // Not every container flags keyframes, but a decoded frame also proves that decoding has begun.
  const bool lead_in = (stream_start_.keyframes == 0 && !stream_start_.first_frame) || leading || recovering;
  skipped_lead_in_ = skipped_lead_in_ || lead_in;
  return lead_in;
}

void VideoLossCounter::retire_oldest_locked() {
  const PendingPacket entry = waiting_.front();
  waiting_.pop_front();
  ++first_number_;
  if (entry.discontinuous) {
    close_run_locked(false);
    stream_start_ = {};
  }
  if (entry.keyframe && stream_start_.keyframes++ == 0) {
    stream_start_.first_keyframe = entry.shown;
    stream_start_.at_recovery_point = entry.recovery_point;
    stream_start_.frames_since_keyframe = 0;
  }
  const bool damaged = entry.has_frame ? entry.concealed : entry.expected && !entry.may_be_field;
  if (damaged && stream_start_.first_frame && entry.length_by_size > Time{}) {
    add_loss(losses_,
             {Loss::Cause::undecodable, track_, {entry.shown, entry.shown + entry.length_by_size}, 1});
  }
  const bool beside_frame = std::exchange(previous_has_frame_, entry.has_frame) ||
                            (!waiting_.empty() && waiting_.front().has_frame);
  if (entry.has_frame) {
    ++stream_start_.frames_since_keyframe;
    stream_start_.first_frame = stream_start_.first_frame.value_or(entry.shown);
    packed_frame_seen_ = packed_frame_seen_ || (packs_frames_ && !entry.expected);
    close_run_locked(false);
    if (entry.concealed && entry.expected) {
      add_loss(concealed_, {Loss::Cause::concealed, track_, {entry.shown, entry.shown + entry.length}, 1});
    }
    return;
  }
  if (!entry.expected || is_lead_in_locked(entry) || (entry.may_be_field && beside_frame) ||
      std::exchange(packed_frame_seen_, false)) {
    return;
  }
  if (!run_) {
    run_ = Loss{Loss::Cause::undecodable, track_, {entry.shown, entry.shown}};
    run_decoded_ = entry.decoded;
    run_length_ = {};
  }
  ++run_->count;
  run_->span.start = std::min(run_->span.start, entry.shown);
  // With a variable frame rate the packets' durations may be only nominal, so their decoding times count too.
  run_length_ = std::max(run_length_, entry.decoded - run_decoded_) + entry.length;
}

void VideoLossCounter::close_run_locked(bool reaches_end) {
  if (run_) {
    run_->span.end = run_->span.start + run_length_;
    run_->reaches_end = reaches_end;
    add_loss(losses_, *run_);
    run_.reset();
  }
}

std::vector<Loss> VideoLossCounter::losses() {
  const std::scoped_lock lock{mutex_};
  while (!waiting_.empty()) {
    retire_oldest_locked();
  }
  close_run_locked(true);
  std::vector<Loss> all = losses_;
  all.insert(all.end(), concealed_.begin(), concealed_.end());
  return all;
}

bool VideoLossCounter::began_between_keyframes() const {
  const std::scoped_lock lock{mutex_};
  return skipped_lead_in_;
}

}  // namespace tidepool::pipeline
