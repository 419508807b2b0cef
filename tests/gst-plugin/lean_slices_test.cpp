// A filter gives the same pictures however many slices it divides them into.

#include <cmath>

#include <fmt/format.h>

#include "tests/gst-plugin/ffmpeg_test.h"
#include "tests/gst-plugin/filter_harness.h"

namespace tidepool::test {
namespace {

/// Large enough for four slices of a converter.
constexpr const char* sliced_size = "width=1024,height=540,pixel-aspect-ratio=1/1";

class LeanSlices : public FfmpegTest {
 protected:
  /// Passes frames of a zone plate through `filter`, and returns the last as 12-bit planes without padding.
  static std::string filtered(const std::string& input, const std::string& filter,
                              const std::string& output = "", int frames = 1) {
    const std::string plain =
        "videoconvert dither=none chroma-mode=none matrix-mode=none ! video/x-raw,format=Y444_12LE";
    const ScratchFolder scratch;
    Launch launch{fmt::format(
        "videotestsrc pattern=zone-plate kx2=90 ky2=70 kxy=30 kt=40 foreground-color=0xffe02060 "
        "background-color=0xff1080d0 num-buffers={} ! video/x-raw,{} ! {} ! video/x-raw{} ! {} ! filesink "
        "name=out location={}",
        frames, input, filter, output, plain, (scratch / "out").string())};
    EXPECT_TRUE(launch.finish()) << launch.error.message;
    const GstVideoInfo info = format_out(launch);
    const std::string padded = contents_of(scratch / "out");
    EXPECT_EQ(padded.size(), info.size * frames);
    std::string samples = fmt::format("{}x{}", info.width, info.height);
    for (std::size_t row = padded.size() - info.size; row < padded.size(); row += info.stride[0]) {
      samples.append(padded, row, std::size_t{2} * info.width);
    }
    return samples;
  }
};

TEST_F(LeanSlices, ConvertAsOneSliceDoes) {
  for (const auto& [from, to] : std::vector<std::pair<const char*, const char*>>{
           {"I420", "I420,width=682,height=360"},
           {"I420", "NV12,width=1366,height=720"},
           {"I420_10LE", "I420"},
           {"P010_10LE", "I420,width=190,height=100"},
           {"Y42B", "I420"},
           {"I420", "Y444,width=801,height=423"},
           {"RGB", "I420"},
           {"I420,colorimetry=bt709", "I420,colorimetry=bt601"},
           {"I420", "I420,width=640,height=640,pixel-aspect-ratio=1/1"}}) {
    const std::string input = fmt::format("{},format={}", sliced_size, from);
    const std::string output = fmt::format(",format={}", to);
    EXPECT_TRUE(filtered(input, "leanconvert max-threads=16", output) ==
                filtered(input, "leanconvert max-threads=1", output))
        << from << " to " << to;
  }
}

TEST_F(LeanSlices, LeaveNoColumnWrongAtARatioJustAboveTwo) {
  std::string frame(std::size_t{1368} * 8, 0);
  for (std::size_t sample = 0; sample < frame.size(); ++sample) {
    const int column = static_cast<int>(sample % 1368);
    frame[sample] = static_cast<char>(20 + 3 * std::abs(column % 128 - 64));
  }
  FilterHarness harness{"leanconvert ! capsfilter caps=video/x-raw,width=682,height=4,pixel-aspect-ratio=1/1",
                        "format=GRAY8,width=1366,height=8"};
  const std::string row = harness.convert(frame);
  for (int column = 0; column < 682; ++column) {
    const double centre = (column + 0.5) * 1366 / 682 - 0.5;
    EXPECT_NEAR(static_cast<guint8>(row.at(column)), 20 + 3 * std::abs(std::fmod(centre, 128) - 64), 3)
        << column;
  }
}

TEST_F(LeanSlices, RotateAndFlipAsGStreamerDoes) {
  for (const char* format : {"I420", "I420_10LE", "NV12", "RGB"}) {
    for (const char* direction : {"90r", "180", "90l", "horiz", "vert", "ul-lr", "ur-ll"}) {
      const std::string input = fmt::format("width=650,height=410,format={}", format);
      EXPECT_TRUE(filtered(input, fmt::format("leanconvert max-threads=2 video-direction={}", direction)) ==
                  filtered(input, fmt::format("videoflip video-direction={}", direction)))
          << format << ' ' << direction;
    }
  }
}

TEST_F(LeanSlices, CropScaleAndRotateInOnePassAsInThree) {
  const std::string input = fmt::format("{},format=I420", sliced_size);
  for (const auto& [width, height] : {std::pair{500, 260}, std::pair{400, 400}}) {
    EXPECT_TRUE(
        filtered(input, "leanconvert max-threads=4 crop-left=24 crop-bottom=20 video-direction=90r",
                 fmt::format(",width={},height={},pixel-aspect-ratio=1/1", height, width)) ==
        filtered(input, fmt::format("videocrop left=24 bottom=20 ! leanconvert max-threads=1 ! "
                                    "video/x-raw,width={},height={},pixel-aspect-ratio=1/1 ! videoflip "
                                    "video-direction=90r",
                                    width, height)))
        << width;
  }
}

TEST_F(LeanSlices, ToneMapAlikeInEitherLayout) {
  skip_without_ffmpeg_parts("zscale");
  const std::string input = "width=1101,height=203,colorimetry=bt2100-hlg,format=I420_10LE";
  const std::string whole = filtered(input, "leantonemap max-threads=1", ",format=I420");
  EXPECT_TRUE(filtered(input, "leantonemap max-threads=16", ",format=I420") == whole);
  EXPECT_TRUE(filtered(input, "leanconvert ! video/x-raw,format=P010_10LE ! leantonemap max-threads=3",
                       ",format=NV12") == whole);
}

TEST_F(LeanSlices, DeinterlaceAsOneSliceDoes) {
  const std::string input = fmt::format("{},format=I420,interlace-mode=interleaved", sliced_size);
  EXPECT_TRUE(filtered(input, "leandeinterlace max-threads=4", "", 3) ==
              filtered(input, "leandeinterlace max-threads=1", "", 3));
}

}  // namespace
}  // namespace tidepool::test
