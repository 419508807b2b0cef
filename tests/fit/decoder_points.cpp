#include <array>

#include <fmt/format.h>

#include "service/pipeline/backends/software/memory_model.h"
#include "tests/fit/points.h"

namespace tidepool::fit {
namespace {

struct Stream {
  const char* codec;
  std::uint32_t height;
  std::uint32_t bit_depth;
  /// The size of the decoded picture buffer, as `tidepool plan` finds it.
  std::uint32_t pictures;
  const char* options = "";
  std::uint32_t smallest_block = 8;
};

constexpr auto streams = std::to_array<Stream>({
    {"h264", 288, 8, 4},
    {"h264", 720, 10, 16, "-refs 16"},
    {"h264", 1080, 8, 4},
    {"hevc", 288, 8, 5},
    {"hevc", 576, 8, 5, "-x265-params log-level=none:min-cu-size=16", 16},
    {"hevc", 720, 10, 7, "-refs 6"},
    {"hevc", 1080, 8, 5},
    {"vp9", 288, 8, 8},
    {"vp9", 576, 10, 8},
    {"vp9", 1080, 8, 8},
    {"av1", 288, 8, 8},
    {"av1", 576, 10, 8},
    {"av1", 1080, 8, 8},
    {"vp8", 288, 8, 3},
    {"vp8", 1080, 8, 3},
    {"mpeg2", 288, 8, 2},
    {"mpeg2", 1080, 8, 2},
    {"mpeg4", 288, 8, 2},
    {"mpeg4", 1080, 8, 2},
});

/// Returns ffmpeg's encoder options and the parser for a codec. The options make the decoder fill every
/// table: they use the smallest blocks, B-frames, and for VP9 and AV1 frequent, detailed keyframes.
std::pair<const char*, const char*> recipe(std::string_view codec) {
  if (codec == "h264") {
    return {"libx264 -preset veryfast", "h264parse"};
  }
  if (codec == "hevc") {
    return {"libx265 -preset ultrafast -x265-params log-level=none:min-cu-size=8", "h265parse"};
  }
  if (codec == "vp9") {
    return {"libvpx-vp9 -deadline realtime -cpu-used 8 -frame-parallel 0 -g 3 -crf 20 -b:v 0", "vp9parse"};
  }
  if (codec == "av1") {
    return {"libsvtav1 -preset 12 -g 5 -crf 20", "av1parse"};
  }
  if (codec == "vp8") {
    return {"libvpx -deadline realtime -cpu-used 8 -b:v 8M", "identity"};
  }
  return {codec == "mpeg2" ? "mpeg2video -bf 2 -q:v 4" : "mpeg4 -bf 2 -q:v 4", "identity"};
}

}  // namespace

std::vector<Point> decoder_points() {
  std::vector<Point> points;
  for (const Stream& stream : streams) {
    const std::uint32_t width = stream.height * 16 / 9;
    const std::string file = fmt::format("{}-{}.mkv", stream.codec, stream.height);
    const auto [encoder, parser] = recipe(stream.codec);
    const std::string preparation = fmt::format(
        "test -f {0} || {{ SVT_LOG=1 ffmpeg -nostdin -v error -y -f lavfi -i "
        "testsrc2=s={1}x{2},noise=alls=12 "
        "-frames:v 40 -pix_fmt {3} -c:v {4} {5} new.mkv && mv new.mkv {0}; }}",
        file, width, stream.height, stream.bit_depth > 8 ? "yuv420p10le" : "yuv420p", encoder,
        stream.options);
    for (const std::uint32_t threads : {1, 3, 8}) {
      points.push_back(
          {pipeline::software::decoder_footprint(stream.codec, width, stream.height, stream.bit_depth,
                                                 stream.pictures, threads, stream.smallest_block),
           fmt::format("filesrc location={} ! matroskademux ! {} ! leandec max-threads={} ! "
                       "adaptivepool name=pool ! fakesink",
                       file, parser, threads),
           threads, preparation});
    }
  }
  return points;
}

}  // namespace tidepool::fit
