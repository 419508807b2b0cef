#include "service/pipeline/output/segmenter.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {
namespace {

/// The start of the contents of the box of that type, padded with zeros.
std::vector<unsigned> config_record(std::string_view init, std::string_view type) {
  std::vector<unsigned> record(24);
  const std::string_view found =
      init.substr(std::min(init.find(type), init.size() - type.size()) + type.size(), record.size());
  std::ranges::transform(found, record.begin(), [](unsigned char byte) { return byte; });
  return record;
}

/// ISO/IEC 14496-15, annex E.
std::string hevc_codec_string(const std::vector<unsigned>& record) {
  std::uint32_t compatible = 0;
  for (unsigned flag = 0; flag < 32; ++flag) {
    compatible |= (record[2 + flag / 8] >> (7 - flag % 8) & 1U) << flag;
  }
  std::string name = fmt::format("hvc1.{}.{:X}.{}{}", record[1] & 0x1fU, compatible,
                                 (record[1] & 0x20U) != 0 ? 'H' : 'L', record[12]);
  for (auto constraint = record.begin() + 6; std::any_of(constraint, record.begin() + 12, std::identity{});
       ++constraint) {
    name += fmt::format(".{:X}", *constraint);
  }
  return name;
}

/// The least length of any segment but the last.
Time shortest_segment(const OutputTrack& track, Time length) {
  // The keyframes of copied video may be a little early, because its container has rounded their times.
  constexpr Time rounding = std::chrono::milliseconds{2};
  const bool is_copied_video = track.is(AVMEDIA_TYPE_VIDEO) && track.keyframe_spacing == Time{};
  return length - (is_copied_video ? rounding : std::min(track.keyframe_spacing, length) / 2);
}

}  // namespace

Segmenter::Segmenter(StagedFile file, const OutputTrack& track, Time length, OnSegment on_segment,
                     const std::stop_token& stop)
    : file_(std::move(file)),
      track_(track),
      shortest_(shortest_segment(track, length)),
      on_segment_(std::move(on_segment)),
      muxer_(file_, stop) {}

Result<> Segmenter::begin(Time zero) {
  current_.start = zero;
  if (track_.codec->codec_id == AV_CODEC_ID_AAC && track_.codec->extradata_size == 0) {
    adts_filter_ = open_filter("aac_adtstoasc", AV_CODEC_ID_AAC);
  }
  // HLS players ignore edit lists, so each fragment states its true time.
  const AvOptions options{{"movflags", "frag_custom+delay_moov+default_base_moof+frag_discont+skip_trailer"},
                          {"use_editlist", "0"},
                          {"avoid_negative_ts", "disabled"},
                          // The metadata of 360-degree video needs this.
                          {"strict", "unofficial"}};
  // The manifest has the track's title. FFmpeg 5.1 cannot read a package whose init segment has a long one.
  return muxer_.begin({.format = track_.is(AVMEDIA_TYPE_SUBTITLE) ? "webvtt" : "mp4",
                       .options = options,
                       .tracks = {&track_, 1},
                       .zero = zero,
                       .track_titles = false});
}

bool Segmenter::begins_segment(const AVPacket& packet) const {
  if (track_.is(AVMEDIA_TYPE_AUDIO)) {
    // Audio is cut on a fixed grid, so that the rounding to whole frames does not accumulate.
    const auto step_of = [&](Time time) { return (time - first_start_) / shortest_; };
    return step_of(Time{packet.pts}) > step_of(current_.start);
  }
  return (packet.flags & AV_PKT_FLAG_KEY) != 0 && Time{packet.pts} - current_.start >= shortest_;
}

Result<> Segmenter::write(Packet packet) {
  // The filter refuses a damaged frame, which is then left out.
  if (adts_filter_ && !apply_filter(*adts_filter_, *packet)) {
    dropped_any_ = true;
    return {};
  }
  end_ = std::max(end_.value_or(Time::min()), Time{packet->pts + packet->duration});
  if (track_.is(AVMEDIA_TYPE_SUBTITLE)) {
    return muxer_.write(0, *packet);
  }

  times_checksum_ += static_cast<std::uint64_t>(packet->pts) + 1;
  const Packet previous = std::exchange(held_, std::move(packet));
  if (!previous) {
    current_.start = first_start_ = Time{held_->pts};
    return {};
  }
  previous->duration = std::max<std::int64_t>(held_->dts - previous->dts, 0);
  unflushed_ += Bytes{static_cast<std::uint64_t>(previous->size)};
  const bool cut = begins_segment(*held_);
  if (!cut && track_.is(AVMEDIA_TYPE_VIDEO)) {
    current_.lead = std::max(current_.lead, current_.start - Time{held_->pts});
  }
  return muxer_.write(0, *previous)
      .and_then([&] { return cut || unflushed_ >= fragment_bytes ? flush_fragment() : Result<>{}; })
      .and_then([&] { return cut ? end_segment(Time{held_->pts}) : Result<>{}; });
}

Result<> Segmenter::flush_fragment() {
  // The muxer's first flush writes only the init segment.
  const Result<> has_init =
      init_size_ ? Result<>{} : muxer_.flush().map([&](Bytes size) { init_size_ = current_.offset = size; });
  return has_init.and_then([&] { return muxer_.flush(); }).map([&](Bytes file_size) {
    current_.size = file_size - current_.offset;
    unflushed_ = {};
  });
}

Result<> Segmenter::end_segment(Time end) {
  current_.length = end - current_.start;
  return on_segment_(std::exchange(current_, {.start = end, .offset = current_.offset + current_.size}));
}

Result<> Segmenter::finish() {
  if (!end_) {
    return dropped_any_
               ? fail(errc::unsupported_setting,
                      "this AAC cannot be copied into segments, since it does not begin with its channel "
                      "layout; encode it",
                      output_field("audio/codec"))
               : Result<>{};
  }
  const Result<> written =
      held_ ? muxer_.write(0, *held_).and_then([&] { return flush_fragment(); }) : Result<>{};
  return written.and_then([&] { return muxer_.finish(); }).and_then([&] {
    if (track_.is(AVMEDIA_TYPE_SUBTITLE)) {
      current_.size = file_.size();
    }
    return end_segment(*end_);
  });
}

std::string Segmenter::init_segment() const {
  return read_at(file(), {}, init_size_.value_or(Bytes{}).count());
}

std::uint32_t Segmenter::timescale() const {
  const auto header = config_record(init_segment(), "mdhd");
  // The version sets the size of the two dates that come first.
  const std::size_t at = header[0] == 0 ? 12 : 20;
  return header[at] << 24U | header[at + 1] << 16U | header[at + 2] << 8U | header[at + 3];
}

std::string Segmenter::codec_string() const {
  const std::string init = init_segment();
  switch (track_.codec->codec_id) {
    case AV_CODEC_ID_H264: {
      const auto record = config_record(init, "avcC");
      return fmt::format("avc1.{:02x}{:02x}{:02x}", record[1], record[2], record[3]);
    }
    case AV_CODEC_ID_HEVC:
      return hevc_codec_string(config_record(init, "hvcC"));
    case AV_CODEC_ID_AV1: {
      const auto record = config_record(init, "av1C");
      return fmt::format("av01.{}.{:02}{}.{:02}", record[1] >> 5U, record[1] & 0x1fU,
                         (record[2] & 0x80U) != 0 ? 'H' : 'M', (record[2] & 0x40U) != 0 ? 10 : 8);
    }
    case AV_CODEC_ID_VP9: {
      const auto record = config_record(init, "vpcC");
      return fmt::format("vp09.{:02}.{:02}.{:02}", record[4], record[5], record[6] >> 4U);
    }
    case AV_CODEC_ID_AAC:
      return fmt::format("mp4a.40.{}", track_.codec->profile < 0 ? 2 : track_.codec->profile + 1);
    case AV_CODEC_ID_MP3:
      return "mp4a.40.34";
    case AV_CODEC_ID_AC3:
      return "ac-3";
    case AV_CODEC_ID_EAC3:
      return "ec-3";
    case AV_CODEC_ID_OPUS:
      return "opus";
    default:
      return "";
  }
}

}  // namespace tidepool::pipeline
