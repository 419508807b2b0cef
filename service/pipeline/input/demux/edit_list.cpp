#include "service/pipeline/input/demux/edit_list.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

// Times are capped at this value, over ten years, so that sums of them cannot overflow.
constexpr Time max_presentation_time = 100'000h;

}  // namespace

Result<> check_edits(const ContainerHeader& header) {
  std::size_t count = 0;
  for (const auto& [id, track] : header.tracks) {
    count += track.edits.size();
    // Some muxers write a rate of zero into every edit, or swap the rate's integer and fraction. Such rates
    // are ignored.
    const bool has_rates = std::ranges::any_of(
        track.edits, [](const EditEntry& edit) { return edit.has_media() && edit.rate > 0.001; });
    for (const EditEntry& edit : track.edits) {
      if (has_rates && edit.has_media() && edit.duration > 0ns && std::abs(edit.rate - 1) > 0.0001) {
        return fail(errc::input_unsupported,
                    fmt::format("the input's edit list plays a part at {:g} times its speed, which is not "
                                "supported; export it from the editor with the change of speed rendered",
                                edit.rate),
                    "/input");
      }
    }
  }
  if (count > max_edits) {
    return fail(errc::input_unsupported, fmt::format("the input has more than {} edits", max_edits),
                "/input");
  }
  return {};
}

EditListPlayer::EditListPlayer(std::unique_ptr<Demuxer> demuxer, const AVStream& stream,
                               std::span<const EditEntry> edits, Time tick)
    : demuxer_(std::move(demuxer)), stream_(stream), rounding_(ticks(tick)) {
  for (AVStream* other : demuxer_->streams()) {
    other->discard = other->index == stream.index ? AVDISCARD_DEFAULT : AVDISCARD_ALL;
  }
  const Time media_length =
      std::min(time_of(stream.duration, stream.time_base).value_or(0ns), max_presentation_time);
  const std::vector<EditEntry> whole{{media_length, 0}};
  const bool only_one = std::ranges::count_if(edits, &EditEntry::has_media) == 1;
  Time start{};
  for (const EditEntry& edit : edits.empty() ? whole : edits) {
    // A fragmented file's only edit may have a duration of zero, because it was written before the length was
    // known.
    const Time length = edit.duration == 0ns && only_one && edit.has_media() ? media_length : edit.duration;
    const Time end = std::min(start + length, max_presentation_time);
    if (edit.media_start && end > start && *edit.media_start < ticks(max_presentation_time)) {
      segments_.push_back({*edit.media_start, *edit.media_start + ticks(end) - ticks(start),
                           ticks(start) - *edit.media_start});
    }
    start = end;
  }
  if (!segments_.empty()) {
    extent_ = span_of(segments_.front().media_start + segments_.front().shift,
                      segments_.back().media_end + segments_.back().shift);
    // Reordered frames are presented after the end of the media. Without an edit list, nothing should cut
    // them off.
    segments_.back().media_end = edits.empty() ? ticks(max_presentation_time) : segments_.back().media_end;
  }
}

std::int64_t EditListPlayer::ticks(Time time) const {
  return av_rescale_q(time.count(), nanosecond, stream_.time_base);
}

Span EditListPlayer::span_of(std::int64_t start, std::int64_t end) const {
  return {time_of(start, stream_.time_base).value_or(0ns), time_of(end, stream_.time_base).value_or(0ns)};
}

std::vector<Span> EditListPlayer::presentations_of(Span media) const {
  std::vector<Span> spans;
  for (const EditSegment& segment : segments_) {
    const std::int64_t start = std::max(ticks(media.start), segment.media_start);
    if (const std::int64_t end = std::min(ticks(media.end), segment.media_end); start < end) {
      spans.push_back(span_of(start + segment.shift, end + segment.shift));
    }
  }
  return spans;
}

void EditListPlayer::seek(Time time) {
  wanted_from_ = ticks(time);
  current_ = std::ranges::find_if(segments_,
                                  [&](const EditSegment& segment) {
                                    return segment.media_end + segment.shift > wanted_from_;
                                  }) -
             segments_.begin();
  entered_ = false;
  next_.reset();
}

Result<const AVPacket*> EditListPlayer::peek() {
  while (!next_ && current_ < segments_.size()) {
    const EditSegment& segment = segments_[current_];
    const bool enters = !std::exchange(entered_, true);
    Result<Packet> packet =
        enters ? first_packet_for(std::max(segment.media_start, wanted_from_ - segment.shift))
               : demuxer_->read();
    if (!packet) {
      return fail(std::move(packet.error()));
    }
    // A PTS is never before its DTS, so all later packets lie after the edit too.
    if (!*packet || (*packet)->dts >= segment.media_end) {
      ++current_;
      entered_ = false;
    } else if ((*packet)->pts != AV_NOPTS_VALUE && (*packet)->dts != AV_NOPTS_VALUE) {
      next_ = std::move(*packet);
      next_->flags |= enters ? discontinuity_flag : 0;
      present(*next_, segment);
    }
  }
  return next_.get();
}

Result<Packet> EditListPlayer::first_packet_for(std::int64_t media_time) {
  // Audio decoders need the packets just before the first wanted sample.
  constexpr Time pre_roll = 250ms;
  constexpr int max_steps_back = 3;
  std::int64_t goal = media_time - (is_audio(stream_) ? ticks(pre_roll) : 0);
  if (avformat_index_get_entries_count(demuxer_->streams()[stream_.index]) == 0) {
    return Packet{};
  }
  for (int steps = 0;; ++steps) {
    const AvLog log;
    if (av_seek_frame(&demuxer_->context(), stream_.index, goal, AVSEEK_FLAG_BACKWARD) < 0) {
      return fail(errc::input_corrupt, "the input's edit list leads to a part of it that cannot be found",
                  "/input");
    }
    // The demuxer seeks by DTS, so it can choose a keyframe whose PTS is after the wanted frame.
    Result<Packet> packet = demuxer_->read();
    if (!packet || !*packet || (*packet)->pts <= media_time || steps == max_steps_back) {
      return packet;
    }
    goal = std::min(goal, (*packet)->dts) - 1;
  }
}

void EditListPlayer::present(AVPacket& packet, const EditSegment& segment) const {
  const std::int64_t end = packet.pts + packet.duration;
  if (is_audio(stream_)) {
    cut_samples(packet, segment);
  } else {
    // A frame that is still on screen when the edit starts belongs to the edit, unless the overlap is very
    // short.
    const bool lasts_into_edit = end - segment.media_start > std::min(packet.duration / 2, ticks(100ms));
    if ((packet.pts < segment.media_start && !lasts_into_edit) ||
        (packet.pts > segment.media_start && packet.pts + rounding_ > segment.media_end)) {
      packet.flags |= AV_PKT_FLAG_DISCARD;
    } else {
      packet.pts = std::max(packet.pts, segment.media_start);
      packet.duration = std::min(end, segment.media_end) - packet.pts;
    }
  }
  packet.pts += segment.shift;
  packet.dts += segment.shift;
}

void EditListPlayer::cut_samples(AVPacket& packet, const EditSegment& segment) const {
  const std::int64_t end = packet.pts + packet.duration;
  if (end <= segment.media_start) {
    packet.flags |= AV_PKT_FLAG_DISCARD;
  } else if (packet.pts < segment.media_start || end > segment.media_end) {
    std::string counts;
    for (const std::int64_t surplus : {segment.media_start - packet.pts, end - segment.media_end}) {
      const std::string bytes =
          big_endian_bytes(av_rescale_q(std::max<std::int64_t>(surplus, 0), stream_.time_base,
                                        {1, stream_.codecpar->sample_rate}),
                           4);
      counts.append(bytes.rbegin(), bytes.rend());
    }
    // The side data ends with two bytes that give the reasons for skipping, which are unused.
    add_side_data(packet, AV_PKT_DATA_SKIP_SAMPLES, counts.append(2, '\0'));
  }
}

}  // namespace tidepool::pipeline
