#include "service/pipeline/verify.h"

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include <fmt/core.h>

#include "service/pipeline/av_reader.h"
#include "service/pipeline/file_header.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// Other formats have no stated length, only an estimate from the bitrate or the last timestamp.
bool states_its_length(const std::string& format) {
  return std::ranges::any_of(
      std::array{"quicktime", "m4a", "3gp", "matroska", "webm", "msvideo", "flv", "mxf"},
      [&](const char* name) { return format.ends_with(name); });
}

double in_seconds(std::chrono::nanoseconds time) { return std::chrono::duration<double>{time}.count(); }

tl::unexpected<Error> unreadable(int status) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return fail(errc::output_incomplete, fmt::format("the output cannot be read back: {}", text.data()));
}

/// With libavformat, which shares no code, and so no fault, with the muxers that wrote the file.
Result<Contents> read_contents(const UniqueFd& file, const std::stop_token& stop) {
  const auto opened = open_with_libav(file);
  const std::unique_ptr<AVPacket, AvRelease> packet{av_packet_alloc()};
  if (!opened || !packet) {
    return unreadable(opened ? AVERROR(ENOMEM) : opened.error());
  }
  const AvReader& reader = *opened;
  int status = 0;
  std::uint64_t video_frames = 0;
  std::set<int> audio_tracks;
  while ((status = av_read_frame(reader.get(), packet.get())) >= 0) {
    const AVMediaType type = reader->streams[packet->stream_index]->codecpar->codec_type;
    const bool cover_art =
        (reader->streams[packet->stream_index]->disposition & AV_DISPOSITION_ATTACHED_PIC) != 0;
    if (type == AVMEDIA_TYPE_VIDEO && !cover_art && (packet->flags & AV_PKT_FLAG_CORRUPT) == 0) {
      ++video_frames;
    } else if (type == AVMEDIA_TYPE_AUDIO) {
      audio_tracks.insert(packet->stream_index);
    }
    av_packet_unref(packet.get());
    if (stop.stop_requested()) {
      return fail(errc::cancelled, "cancelled");
    }
  }
  if (status != AVERROR_EOF) {
    return unreadable(status);
  }
  return Contents{video_frames, audio_tracks.size()};
}

}  // namespace

Result<> check_input_complete(const UniqueFd& file, const MediaInfo& input,
                              std::chrono::nanoseconds reached) {
  const FileHeader header = read_header(file);
  const std::optional<Bytes>& declared = header.size;
  // The AVI demuxer corrects the duration to what it finds, so the bytes are compared too.
  if (declared && *declared - input.size > *declared / 10) {
    return fail(
        errc::input_truncated,
        fmt::format("the input is truncated: it has {} of {} bytes", input.size.count(), declared->count()),
        "/input");
  }
  if (!input.duration || !states_its_length(input.format)) {
    return {};
  }
  const auto promised = std::min(*input.duration, header.last_sample.value_or(*input.duration));
  if (reached + std::max<std::chrono::nanoseconds>(500ms, promised / 50) >= promised) {
    return {};
  }
  const bool whole = declared && *declared <= input.size;
  return fail(
      whole ? errc::input_corrupt : errc::input_truncated,
      fmt::format("the input is {}: its header promises {:.1f} s, and what can be decoded ends at {:.1f} s",
                  whole ? "damaged" : "truncated", in_seconds(*input.duration), in_seconds(reached)),
      "/input");
}

Result<> check_output(const UniqueFd& file, const Contents& expected, const std::stop_token& stop) {
  return read_contents(file, stop).and_then([&](const Contents& found) -> Result<> {
    if (found.video_frames != expected.video_frames || found.audio_tracks != expected.audio_tracks) {
      return fail(
          errc::output_incomplete,
          fmt::format("the output has {} video frames and {} audio tracks, and should have {} and {}",
                      found.video_frames, found.audio_tracks, expected.video_frames, expected.audio_tracks));
    }
    return {};
  });
}

}  // namespace tidepool::pipeline
