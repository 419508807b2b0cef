// Checks the lean encoders' output by reading it with FFmpeg.
#include <algorithm>
#include <map>
#include <numeric>
#include <sstream>

#include <fmt/format.h>
extern "C" {
#include <libavutil/cpu.h>
}

#include "tests/gst-plugin/launch.h"
#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

struct EncoderKind {
  std::string encoder;
  std::string parser;
  std::string codec;

  friend void PrintTo(const EncoderKind& kind, std::ostream* out) {
    *out << kind.encoder;
  }  // NOLINT(readability-identifier-naming)
};

class LeanOutputs : public Clips {
 protected:
  /// `format` is the properties of a rawvideoparse for `in.yuv`, and `rest` is the pipeline after that.
  void encode(const std::string& format, const std::string& rest, const std::string& output) const {
    Launch launch{fmt::format("filesrc location={} ! rawvideoparse {} ! {} ! filesink location={}",
                              (folder / "in.yuv").string(), format, rest, (folder / output).string())};
    ASSERT_TRUE(launch.finish()) << rest << ": " << launch.error.message;
  }
};

class LeanOutput : public LeanOutputs, public testing::WithParamInterface<EncoderKind> {
 protected:
  static std::string chain(const std::string& settings, const std::string& muxer = "matroskamux") {
    return fmt::format("{} speed-preset=superfast {} ! {} ! {}", GetParam().encoder, settings,
                       GetParam().parser, muxer);
  }

  /// Encodes eight seconds, of which the last four are much harder to code. Returns the kilobits in each
  /// second.
  std::vector<double> kilobits(const std::string& settings) const {
    if (!std::filesystem::exists(folder / "in.yuv")) {
      make("in.yuv",
           "-f lavfi -i testsrc2=s=128x64:d=8 -vf "
           "\"noise=alls=8:allf=t,noise=alls=12:allf=t:enable='gte(t,4)'\"");
    }
    encode("width=128 height=64", chain(settings + " threads=1"), "out.mkv");
    std::istringstream sizes{
        shell("ffprobe -v error -show_entries packet=size -of default=nw=1:nk=1 out.mkv")};
    std::vector<double> seconds(8);
    int frame = 0;
    for (double size = 0; sizes >> size; ++frame) {
      seconds.at(frame / 25) += size * 8 / 1000;
    }
    EXPECT_EQ(frame, 200);
    return seconds;
  }
};

double mean(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

const std::vector<EncoderKind>& encoder_kinds() {
  static const std::vector<EncoderKind> all{{"leanx264enc", "h264parse", "h264"},
                                            {"leanx265enc", "h265parse", "hevc"},
                                            {"leanav1enc", "av1parse", "av1"},
                                            {"leanvp9enc", "vp9parse", "vp9"}};
  return all;
}

std::string codec_of(const testing::TestParamInfo<EncoderKind>& test) { return test.param.codec; }

INSTANTIATE_TEST_SUITE_P(Each, LeanOutput, testing::ValuesIn(encoder_kinds()), codec_of);

TEST_P(LeanOutput, PsnrFollowsTheQualityAtBothBitDepths) {
  // GStreamer pads the rows at this width.
  make("in.y4m", picture("180x100") + "-frames:v 20");
  for (const auto& [format, pixels] : {std::pair{"I420", "yuv420p"}, {"I420_10LE", "yuv420p10le"}}) {
    const auto score_at = [&](const std::string& quality) {
      Launch launch{fmt::format(
          "filesrc location={} ! y4mdec ! videoconvert ! video/x-raw,format={} ! {} ! filesink location={}",
          (folder / "in.y4m").string(), format, chain("quality=" + quality), (folder / "out.mkv").string())};
      EXPECT_TRUE(launch.finish()) << launch.error.message;
      return psnr("out.mkv", "in.y4m");
    };
    const double good = score_at("10");
    EXPECT_EQ(streams("out.mkv", "codec_name,pix_fmt,nb_read_packets"),
              GetParam().codec + "," + pixels + ",20");
    EXPECT_GT(good, 40);
    EXPECT_LT(score_at("45"), good - 3);
  }
}

TEST_P(LeanOutput, MeetsItsBitrate) {
  // SVT-AV1 2.3 compensates more slowly for the harder half.
  EXPECT_NEAR(mean(kilobits("bitrate=150")), 150, GetParam().codec == "av1" ? 45 : 30);
  const std::vector<double> constant = kilobits("bitrate=150 rate-control=cbr");
  EXPECT_NEAR(mean(constant), 150, 15);
  // Any one second may also empty the rate buffer, which holds one second of data.
  EXPECT_THAT(constant, testing::Each(testing::AllOf(testing::Gt(75), testing::Lt(300))));
}

using CappedOutput = LeanOutput;
INSTANTIATE_TEST_SUITE_P(Each, CappedOutput,
                         testing::ValuesIn(encoder_kinds().begin(), encoder_kinds().end() - 1), codec_of);

TEST_P(CappedOutput, StaysUnderItsMaxBitrate) {
  const std::vector<double> capped = kilobits("quality=10 max-bitrate=150");
  EXPECT_GT(mean(kilobits("quality=10")), 300);
  EXPECT_LT(mean(capped), 150 * 9 / 8.0);
  EXPECT_THAT(capped, testing::Each(testing::Lt(300)));
}

TEST_P(LeanOutput, CarriesColourAndHdrMetadata) {
  const auto described = [&](const std::string& caps, const std::string& muxer) {
    Launch launch{fmt::format(
        "videotestsrc num-buffers=3 ! video/x-raw,width=128,height=96,{} ! {} ! filesink location={}", caps,
        chain("", muxer), (folder / "out").string())};
    EXPECT_TRUE(launch.finish()) << launch.error.message;
    if (GetParam().codec == "vp9") {
      return shell("ffprobe -v error -show_streams out");
    }
    // Strip the container, so that the values can come only from the bitstream.
    const std::string bare = GetParam().codec == "av1" ? "obu" : GetParam().codec;
    make("-y bare." + bare, "-i out -c copy");
    return shell(
        fmt::format("ffprobe -v error -show_frames bare.{0} && ffmpeg -nostdin -i bare.{0} -c copy -bsf "
                    "trace_headers -f null - 2>&1",
                    bare));
  };
  EXPECT_THAT(described("format=I420,colorimetry=1:4:5:4", "mp4mux"),
              testing::AllOf(HasSubstr("color_range=pc"), HasSubstr("color_space=smpte170m"),
                             HasSubstr("color_primaries=smpte170m"), HasSubstr("color_transfer=bt709")));
  const std::string hdr = described(
      "format=I420_10LE,colorimetry=bt2100-pq,content-light-level=(string)1234:321,mastering-display-info=("
      "string)"
      "35400:14600:8500:39850:6550:2300:15635:16450:10000000:50",
      "matroskamux");
  EXPECT_THAT(hdr,
              testing::AllOf(HasSubstr("color_range=tv"), HasSubstr("color_space=bt2020nc"),
                             HasSubstr("color_primaries=bt2020"), HasSubstr("color_transfer=smpte2084")));
  // AV1 has its own units and order of primaries. tests/pipeline checks the luminance in Matroska.
  const std::map<std::string, std::vector<std::string>> wanted{
      {"av1",
       {"max_content=1234", "max_average=321", "red_x=46399/65536", "green_y=52232/65536",
        "max_luminance=256000/256", "min_luminance=82/16384"}},
      {"vp9", {"max_content=1234", "max_average=321", "red_x=177/250", "green_y=797/1000"}},
      {"other",
       {"max_content_light_level[ 01]+= 1234", "max_pic_average_light_level[ 01]+= 321",
        "primaries_x.2.[ 01]+= 35400", "primaries_y.0.[ 01]+= 39850",
        "max_display_mastering_luminance[ 01]+= 10000000", "min_display_mastering_luminance[ 01]+= 50"}}};
  for (const std::string& pattern :
       wanted.at(wanted.contains(GetParam().codec) ? GetParam().codec : "other")) {
    EXPECT_THAT(hdr, testing::ContainsRegex(pattern + "\n"));
  }
}

TEST_F(LeanOutputs, X264GivesTheSameBitsAsFfmpeg) {
  // Under AVX-512, FFmpeg's own output depends on stale memory unless the width is a multiple of eight
  // macroblocks.
  const std::string repeatable =
      (av_get_cpu_flags() & AV_CPU_FLAG_AVX512) != 0 ? "-x264-params asm=AVX2" : "";
  for (const auto& [width, options] : {std::pair{320, repeatable}, {256, ""}}) {
    make("-y in.yuv", fmt::format("-f lavfi -i testsrc2=s={}x240:d=3", width));
    for (const std::string lookahead : {"10", "40"}) {
      make("-y peer.h264",
           fmt::format("-s {}x240 -i in.yuv -vf setsar=1,setparams=colorspace=bt709:color_primaries=bt709:"
                       "color_trc=bt709:range=tv -c:v libx264 -preset veryfast -crf 23 -threads 3 "
                       "-rc-lookahead {} {}",
                       width, lookahead, options));
      encode(fmt::format("width={} height=240 colorimetry=bt709", width),
             "leanx264enc speed-preset=veryfast quality=23 threads=3 rc-lookahead=" + lookahead, "ours.h264");
      EXPECT_THAT(contents_of(folder / "ours.h264"), HasSubstr(" rc_lookahead=" + lookahead + " "));
      EXPECT_EQ(shell("md5sum < ours.h264"), shell("md5sum < peer.h264")) << width << ", " << lookahead;
    }
  }
}

}  // namespace
}  // namespace tidepool::test
