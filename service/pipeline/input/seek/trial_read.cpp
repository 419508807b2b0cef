#include "service/pipeline/input/seek/trial_read.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "service/pipeline/input/bitstream/recovery_point.h"
#include "service/pipeline/input/seek/skipped_headers.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// A muxer varies by up to this much in how far it stores one track ahead of another.
constexpr Time interleaving_jitter = 3s;

}  // namespace

Result<> TrialRead::read_while(const std::function<bool()>& goes_on) {
  // Just after a seek, a jump cannot be told from a stray timestamp, and the end of the part before it is not
  // known for every track.
  constexpr Time unsure_after_seek = 2s;
  while (!has_ended() && goes_on()) {
    const Time offset = clock_offset();
    const Result<SourcePacket> read = reader_->next();
    if (!read || !read->packet) {
      reached_goal_ = true;
      return read.map([](const SourcePacket& /*none*/) {});
    }
    ++movement_;
    const AVPacket& packet = *read->packet;
    if (clock_offset() != offset) {
      went_wrong_ = !plan_.seeks.empty() && time() < plan_.seeks.back().point.time + unsure_after_seek;
      steady_since_.reset();
    }
    if (const auto decoded = decoding_time(packet);
        decoded && (is_video(*read->stream) || is_audio(*read->stream))) {
      take_time(packet.stream_index, *decoded);
    }
    if (packet.stream_index == goal_.reference_track) {
      take_reference(*read->stream, packet);
    }
  }
  return {};
}

void TrialRead::take_time(int track, Time time) {
  const bool is_first = !starts_.contains(track);
  // The sampler saw only the reference track. If another has moved against it, that one's clock has jumped.
  if (const auto before = skews_.find(track);
      is_first && before != skews_.end() &&
      std::chrono::abs(time - *time_ - before->second) > interleaving_jitter) {
    went_wrong_ = true;
  }
  if (track == goal_.reference_track) {
    time_ = time;
    steady_since_ = steady_since_.value_or(time);
  }
  if (time_) {
    skews_[track] = time - *time_;
  }
  starts_.try_emplace(track, TrackStart{time, time_.value_or(time)});
}

void TrialRead::take_reference(const AVStream& stream, const AVPacket& packet) {
  const std::optional<Time> shown =
      (packet.flags & AV_PKT_FLAG_DISCARD) == 0 ? presentation_time(packet) : std::nullopt;
  reached_goal_ = shown > goal_.latest_keyframe;
  const bool is_keyframe =
      shown && !reached_goal_ && (packet.flags & AV_PKT_FLAG_KEY) != 0 && packets_ >= first_usable_packet_;
  if (is_keyframe && lacks_parameter_sets_) {
    lacks_parameter_sets_ = needs_earlier_parameter_sets(packet, *stream.codecpar);
  }
  // After a recovery point, the picture may take a while to be whole.
  if (is_keyframe && !lacks_parameter_sets_ &&
      (shown <= goal_.time ||
       (packet.pts != AV_NOPTS_VALUE && !is_recovery_point(*stream.codecpar, packet)))) {
    plan_.video_to_skip = goal_.needs_keyframe ? packets_ : 0;
    has_keyframe_ = true;
    if (const std::optional<Time> previous = std::exchange(last_keyframe_, shown)) {
      longest_gop_ = std::max(longest_gop_.value_or(0ns), *shown - *previous);
    }
  }
  ++packets_;
  position_ = packet.pos < 0 ? position_ : reader_->container().file_position_of(packet);
  bytes_ += packet.size;
  squared_bytes_ += 1.0 * packet.size * packet.size;
}

Result<> TrialRead::seek(const SeekPoint& point) {
  // After a seek to a position, the first packet may be a part of a frame, and libavformat needs a few more
  // before it interpolates missing timestamps as it would have done.
  constexpr std::uint64_t unsure_packets = 3;
  plan_.seeks.push_back({reader_->packets(), point});
  first_usable_packet_ = packets_ + (point.position ? unsure_packets : 0);
  has_keyframe_ = false;
  lacks_parameter_sets_ = point.position.has_value();
  last_keyframe_.reset();
  starts_.clear();
  steady_since_.reset();
  if (point.position) {
    time_ = point.time;
    position_ = *point.position;
  }
  return reader_->seek(point).map([&](bool sought) { went_wrong_ = !sought; });
}

bool TrialRead::may_seek() const {
  constexpr Time settling = 3s;
  // The demuxer numbers streams as it meets them, and the numbers must be those that the probe saw.
  const auto is_known = [&](const auto& track) {
    return track.stream < reader_->container().streams().size();
  };
  return steady_since_ && time() >= *steady_since_ + settling + skew() &&
         reader_->timeline().has_one_clock() && std::ranges::all_of(reader_->input().audio, is_known) &&
         std::ranges::all_of(reader_->input().subtitles, is_known);
}

Time TrialRead::skew() const { return skews_.empty() ? 0ns : std::ranges::max(skews_ | std::views::values); }

bool TrialRead::has_start_of_audio(int track) const {
  // A parser may mistime the first frames after a seek, so they must not be among those that are decoded.
  constexpr Time parser_lead_in = 1s;
  // If a track has no packets for this long, it has paused and is not just stored further ahead.
  constexpr Time longest_skew = 30s;
  const auto start = starts_.find(track);
  if (start != starts_.end() && start->second.own <= goal_.time - parser_lead_in) {
    return true;
  }
  const Time landing = plan_.seeks.back().point.time;
  const bool was_under_way =
      start != starts_.end() && start->second.reference < landing + interleaving_jitter;
  return !was_under_way && goal_.time - landing >= longest_skew;
}

bool TrialRead::has_succeeded() const {
  if (plan_.seeks.empty()) {
    return true;
  }
  const auto reference = starts_.find(goal_.reference_track);
  return !went_wrong_ && reference != starts_.end() && reference->second.own <= goal_.time &&
         (has_keyframe_ || !goal_.needs_keyframe) &&
         std::ranges::all_of(reader_->input().audio, [&](const AudioTrack& audio) {
           return has_start_of_audio(static_cast<int>(audio.stream));
         });
}

}  // namespace tidepool::pipeline
