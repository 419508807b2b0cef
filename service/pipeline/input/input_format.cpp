#include "service/pipeline/input/input_format.h"

#include <algorithm>
#include <array>

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {
namespace {

using enum InputFormat::Trait;

constexpr auto formats = std::to_array<InputFormat>({
    {"mov", "mp4", declares_length | indexed},
    {"matroska", "matroska", declares_length | indexed},
    {"mpegts", "mpegts", clock_jumps | has_pes_packets},
    {"mpeg", "mpegps", clock_jumps | has_pes_packets},
    {"avi", "avi", declares_length | decoding_times_only | unbounded_index | seeks_by_time},
    {"flv", "flv", declares_length | clock_jumps | unbounded_index},
    {"live_flv", "flv", clock_jumps | unbounded_index},
    {"mxf", "mxf", declares_length | gapless | seeks_by_time},
    {"ivf", "ivf", declares_length},
    {"ogg", "ogg", clock_jumps | length_from_size},
    {"asf", "asf", seeks_by_time},
    {"wtv", "wtv", length_from_size},
    {"rm", "rm"},
    {"nut", "nut", unbounded_index | seeks_by_time},
    {"dv", "dv", counted_times | length_from_size},
    {"gif", "gif", length_from_size},
    {"yuv4mpegpipe", "y4m", counted_times | length_from_size | seeks_by_time},
    {"h264", "h264", untimed | elementary | counted_times},
    {"hevc", "hevc", untimed | elementary | counted_times},
    {"obu", "av1", untimed | counted_times},
    {"av1", "av1", untimed | counted_times},
    {"mpegvideo", "mpeg2", untimed | frame_lengths | elementary | counted_times},
    {"m4v", "mpeg4", untimed | elementary | counted_times},
    {"flac", "flac", declares_length | seeks_by_time},
    {"mp3", "mp3", elementary | counted_times},
    {"aac", "aac", elementary | counted_times},
    {"loas", "aac", elementary | counted_times},
    {"ac3", "ac3", elementary | counted_times},
    {"eac3", "eac3", elementary | counted_times},
    {"dts", "dts"},
    {"truehd", "truehd"},
    {"wav", "wav", length_from_size | seeks_in_pcm},
    {"w64", "wav", seeks_in_pcm},
    {"aiff", "aiff", seeks_in_pcm},
    {"caf", "caf", seeks_in_pcm},
    {"au", "au", seeks_in_pcm},
    {"amr", "amr"},
    {"wv", "wavpack"},
    {"ape", "ape"},
});

}  // namespace

const AVInputFormat* InputFormat::in_libav() const {
  return av_find_input_format(std::string{demuxer}.c_str());
}

const InputFormat* InputFormat::of(const AVInputFormat* demuxer) {
  const auto* format = std::ranges::find(formats, demuxer, &InputFormat::in_libav);
  return demuxer == nullptr || format == formats.end() ? nullptr : format;
}

bool declares_duration(const MediaInfo& input) {
  const auto* format =
      std::ranges::find_if(formats, [&](const InputFormat& known) { return input.format == known.name; });
  return format != formats.end() && format->has(declares_length);
}

}  // namespace tidepool::pipeline
