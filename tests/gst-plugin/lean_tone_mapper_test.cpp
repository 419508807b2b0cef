#include <algorithm>
#include <cmath>

#include "tests/gst-plugin/ffmpeg_test.h"
#include "tests/gst-plugin/filter_harness.h"

namespace tidepool::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* mastered_at_4000 =
    ",mastering-display-info=35400:14600:8500:39850:6550:2300:15635:16450:40000000:50";

/// PQ's codes in the limited range.
constexpr int pq_203_nits = 573;
constexpr int pq_1000_nits = 723;

/// A frame of 8x8 in one colour.
std::string flat_frame(int luma, int cb = 512, int cr = 512) {
  std::string bytes;
  for (int sample = 0; sample < 96; ++sample) {
    const int code = sample < 64 ? luma : sample < 80 ? cb : cr;
    bytes += {static_cast<char>(code % 256), static_cast<char>(code / 256)};
  }
  return bytes;
}

std::string small(const std::string& colour) {
  return "format=I420_10LE,width=8,height=8,colorimetry=" + colour;
}

/// Returns the mean output luma for a grey input, and checks that the output is neutral.
double level_of(FilterHarness& harness, int luma) {
  const std::string frame = harness.convert(flat_frame(luma));
  EXPECT_EQ(frame.substr(64), std::string(32, '\x80')) << luma;
  double sum = 0;
  for (const char sample : frame.substr(0, 64)) {
    sum += static_cast<guint8>(sample);
  }
  return sum / 64;
}

struct Colour {
  const char* caps;
  /// The same colour as zscale options.
  const char* options;
  const char* curve;
};

class ToneMapping : public FfmpegTest, public testing::WithParamInterface<Colour> {};

TEST_P(ToneMapping, MatchesFfmpegsFilters) {
  const std::string curve = GetParam().curve;
  const std::string mapping =
      curve.empty()
          ? ""
          : "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:desat=0:peak=" + curve +
                ",";
  // Use one thread, because zscale gives each thread a slice and the seams are visible.
  ffmpeg(std::string{"-filter_complex_threads 1 "
                     "-filter_complex 'testsrc2=size=32x18:duration=0.04,format=yuv444p,eq=saturation=0.6,"
                     "zscale=640:360:tin=bt709:pin=bt709:min=bt709:npl=600:"} +
         GetParam().options + ",format=yuv420p10le,split[in][copy];[copy]" + mapping +
         "zscale=p=bt709:t=bt709:m=bt709:r=limited:agamma=0,format=yuv420p[out]' -map [in] -f rawvideo in "
         "-map [out] -f rawvideo theirs");
  FilterHarness harness{"leantonemap",
                        std::string{"format=I420_10LE,width=640,height=360,colorimetry="} + GetParam().caps};
  const std::string ours = harness.convert(contents_of(folder / "in"));
  const std::string reference = contents_of(folder / "theirs");
  ASSERT_EQ(ours.size(), reference.size());
  double error = 1;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    error += std::pow(static_cast<guint8>(ours[i]) - static_cast<guint8>(reference[i]), 2);
  }
  EXPECT_GT(10 * std::log10(255.0 * 255 * static_cast<double>(ours.size()) / error), 44);
}

INSTANTIATE_TEST_SUITE_P(All, ToneMapping,
                         testing::Values(Colour{"bt2100-pq", "t=smpte2084:p=bt2020:m=bt2020nc", "4.926"},
                                         Colour{"bt2100-hlg", "t=arib-std-b67:p=bt2020:m=bt2020nc", "4.926"},
                                         Colour{"1:3:14:11,content-light-level=(string)600:200",
                                                "t=smpte2084:p=smpte432:m=bt709:r=full", "2.956"},
                                         Colour{"bt2020-10", "t=2020_10:p=bt2020:m=bt2020nc", ""},
                                         Colour{"bt601", "t=601:p=170m:m=170m", ""}));

class LeanToneMapper : public testing::Test {
 protected:
  void SetUp() override { skip_without_ffmpeg_parts("zscale"); }
};

TEST_F(LeanToneMapper, KeepsBlackBlackAndGreysNeutralAndInOrder) {
  for (const auto& [colour, black] : {std::pair{"bt2100-pq", 64}, {"bt2100-hlg", 64}, {"1:6:14:7", 0}}) {
    FilterHarness harness{"leantonemap", small(colour)};
    std::vector<double> levels;
    for (int luma = black; luma < 1024; ++luma) {
      levels.push_back(level_of(harness, luma));
    }
    EXPECT_EQ(levels.front(), 16) << colour;
    EXPECT_GE(levels.back(), 235) << colour;
    EXPECT_TRUE(std::ranges::is_sorted(levels)) << colour;
  }
}

TEST_F(LeanToneMapper, ClipsAColourOutsideBt709) {
  FilterHarness harness{"leantonemap", small("bt2020-10")};
  // BT.2020's green at 0.5 is BT.709's at 0.527, with negative red and blue.
  const std::string frame = harness.convert(flat_frame(361, 351, 306));
  EXPECT_NEAR(static_cast<guint8>(frame.at(0)), 98.5, 1);
  EXPECT_NEAR(static_cast<guint8>(frame.at(64)), 82.5, 1);
  EXPECT_NEAR(static_cast<guint8>(frame.at(80)), 74.4, 1);
}

TEST_F(LeanToneMapper, ShowsReferenceWhiteBrightAndThePeakAsWhite) {
  FilterHarness harness{"leantonemap", small("bt2100-pq")};
  EXPECT_NEAR(level_of(harness, pq_203_nits), 202, 1);
  EXPECT_NEAR(level_of(harness, pq_1000_nits), 235, 0.5);
  harness.set_format(small("bt2100-pq") + mastered_at_4000 + ",content-light-level=(string)0:0");
  EXPECT_NEAR(level_of(harness, pq_1000_nits), 228.3, 0.5);
  EXPECT_THAT(harness.caps_out(),
              AllOf(HasSubstr("bt709"), Not(HasSubstr("mastering")), Not(HasSubstr("light"))));
  harness.set_format(small("bt2100-pq") + mastered_at_4000 + ",content-light-level=(string)100:50");
  EXPECT_NEAR(level_of(harness, pq_203_nits), 235, 0.5);
}

TEST_F(LeanToneMapper, OnlyReducesTheBitDepthOfBt709) {
  FilterHarness harness{"leantonemap", small("bt2100-pq")};
  const std::string caps = harness.caps_out();
  harness.set_format(small("bt709"));
  EXPECT_EQ(harness.caps_out(), caps);
  for (const int luma : {64, 65, 502, 939, 940}) {
    EXPECT_EQ(level_of(harness, luma), luma / 4.0);
  }
}

TEST_F(LeanToneMapper, TakesOddSizesAndSamplesOfMoreThanTenBits) {
  FilterHarness harness{"leantonemap", "format=I420_10LE,width=3,height=3,colorimetry=bt709"};
  const std::string frame = harness.convert(std::string(harness.frame_bytes(), 2));
  EXPECT_NEAR(static_cast<guint8>(frame.at(10)), 128.5, 0.5) << "the last pixel";
  EXPECT_GT(static_cast<guint8>(harness.convert(std::string(harness.frame_bytes(), '\xff')).at(10)), 250);
}

}  // namespace
}  // namespace tidepool::test
