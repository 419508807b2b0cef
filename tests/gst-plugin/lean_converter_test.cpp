#include <cmath>

#include "tests/gst-plugin/ffmpeg_test.h"
#include "tests/gst-plugin/filter_harness.h"

namespace tidepool::test {
namespace {

class LeanConverter : public FfmpegTest {
 protected:
  /// Passes one smooth, colourful frame through `middle`, and returns its bytes in `format`.
  std::string through(const std::string& middle, const std::string& format = "Y444",
                      const std::string& size = "width=162,height=122") {
    Launch launch{
        "videotestsrc num-buffers=1 pattern=smpte ! "
        "video/x-raw,format=Y444,width=14,height=12,pixel-aspect-ratio=1/1,"
        "colorimetry=bt709 ! videoscale add-borders=false ! video/x-raw," +
        size + ",pixel-aspect-ratio=1/1 ! " + middle +
        " ! videoconvert dither=none ! video/x-raw,format=" + format + ",colorimetry=bt709 ! " + to_file()};
    EXPECT_TRUE(launch.finish()) << launch.error.message;
    shown = format_out(launch);
    return contents_of(folder / "ours");
  }

  /// Ignores the padding at the end of each row.
  [[nodiscard]] double psnr(const std::string& one, const std::string& other) const {
    EXPECT_EQ(one.size(), other.size());
    double error = 1;
    for (std::size_t i = 0; i < std::min(one.size(), other.size()); ++i) {
      const int difference = static_cast<guint8>(one[i]) - static_cast<guint8>(other[i]);
      error += static_cast<int>(i % shown.stride[0]) < shown.width ? difference * difference : 0;
    }
    return 10 * std::log10(255.0 * 255 * static_cast<double>(one.size()) / error);
  }

  GstVideoInfo shown{};
};

class EveryFormat : public LeanConverter, public testing::WithParamInterface<const char*> {};

TEST_P(EveryFormat, IsReadAndWrittenAsGStreamerLaysItOutAtEvenAndOddSizes) {
  const std::string caps = std::string{" ! video/x-raw,format="} + GetParam();
  for (const char* size : {"width=256,height=128", "width=161,height=121"}) {
    const std::string reference = through("videoconvert" + caps, "Y444", size);
    EXPECT_GT(psnr(through("leanconvert" + caps, "Y444", size), reference), 33) << size;
    EXPECT_GT(
        psnr(through("videoconvert" + caps + " ! leanconvert ! video/x-raw,format=Y444_12LE", "Y444", size),
             reference),
        33)
        << size;
  }
}

INSTANTIATE_TEST_SUITE_P(All, EveryFormat,
                         testing::Values("I420", "YV12", "I420_10LE", "NV12", "NV21", "P010_10LE",
                                         "I422_12LE", "YUY2", "UYVY", "GBR_10LE", "RGB", "BGRx", "ARGB"));

TEST_F(LeanConverter, GreyIsTheLumaAlone) {
  const std::string colour = through("identity");
  const std::string grey = through(
      "leanconvert ! video/x-raw,format=GRAY8 ! leanconvert ! video/x-raw,format=Y444,colorimetry=bt709");
  const std::size_t plane = colour.size() / 3;
  EXPECT_GT(psnr(grey.substr(0, plane), colour.substr(0, plane)), 40) << "all but what is blacker than black";
  EXPECT_EQ(grey.substr(plane, 162), std::string(162, '\x80'));
}

TEST_F(LeanConverter, ScalesAsFfmpegDoes) {
  ffmpeg(
      "-f lavfi -i mandelbrot=size=640x360 -frames:v 1 -pix_fmt yuv420p10le -c:v libx264 -preset ultrafast "
      "-qp 0 in.mkv");
  ffmpeg("-i in.mkv -vf scale=256:144 -pix_fmt yuv420p -f rawvideo theirs");
  Launch launch{
      "filesrc location=" + (folder / "in.mkv").string() +
      " ! parsebin ! leandec ! leanconvert ! video/x-raw,format=I420,height=144 ! adaptivepool name=pool ! " +
      to_file()};
  expect_all_pooled(launch, 1);
  shown = format_out(launch);
  EXPECT_EQ(shown.width, 256);
  EXPECT_GT(psnr(contents_of(folder / "ours"), contents_of(folder / "theirs")), 40);
}

TEST_F(LeanConverter, KeepsTheAspectRatioWithNonSquarePixelsOrBlackBorders) {
  const std::string size = "width=160,height=120";
  (void)through("leanconvert ! video/x-raw,width=120,height=120", "Y444", size);
  EXPECT_EQ(shown.par_n * 3, shown.par_d * 4);

  const std::string narrow = through("leanconvert ! video/x-raw,width=80", "Y444", size);
  EXPECT_EQ(shown.height, 60);
  const std::string boxed =
      through("leanconvert ! video/x-raw,width=80,height=100,pixel-aspect-ratio=1/1", "Y444", size);
  EXPECT_EQ(boxed.substr(0, 1600), std::string(1600, '\x10'));
  EXPECT_EQ(boxed.substr(1600, 4800), narrow.substr(0, 4800));
  EXPECT_EQ(boxed.substr(6400, 3200), std::string(1600, '\x10') + std::string(1600, '\x80'));
}

TEST_F(LeanConverter, ConvertsTheMatrixAndTheRangeOnlyWhenAsked) {
  const std::string original = through("identity");
  EXPECT_GT(psnr(through("leanconvert ! video/x-raw,colorimetry=1:4:5:1"), original), 40);
  Launch launch{
      "videotestsrc num-buffers=1 ! video/x-raw,format=I420_10LE,width=1280,height=720,colorimetry=bt2100-pq "
      "! "
      "leanconvert ! video/x-raw,format=I420,height=180 ! fakesink name=out"};
  ASSERT_TRUE(launch.finish());
  const GstVideoInfo info = format_out(launch);
  EXPECT_TRUE(gst_video_colorimetry_matches(&info.colorimetry, "bt2100-pq"));
}

TEST_F(LeanConverter, KeepColourConvertsToTheFirstColorimetry) {
  const std::string format = "format=I420,width=16,height=16,";
  const std::string first =
      format + "colorimetry=bt709,chroma-site=mpeg2,content-light-level=(string)1000:400";
  const std::string later = format + "colorimetry=1:4:5:1,chroma-site=jpeg";
  const std::string red_in_bt601 = std::string(256, 76) + std::string(64, 85) + std::string(64, '\xff');
  FilterHarness harness{"leanconvert keep-colour=true", first};
  const std::string caps = harness.caps_out();
  const auto expect_untouched = [&] {
    const auto frame = buffer_of(red_in_bt601);
    harness.push(gst::retain(frame.get()));
    EXPECT_EQ(harness.pull().at(0), frame);
  };
  expect_untouched();

  harness.set_format(later);
  const std::string red = harness.convert(red_in_bt601);
  EXPECT_EQ(harness.caps_out(), caps);
  EXPECT_NEAR(static_cast<guint8>(red.at(0)), 63, 1);
  EXPECT_NEAR(static_cast<guint8>(red.at(256)), 102, 1);
  EXPECT_NEAR(static_cast<guint8>(red.at(320)), 240, 1);
  harness.set_format(first);
  expect_untouched();

  FilterHarness following{"leanconvert", first};
  following.set_format(later);
  EXPECT_EQ(following.convert(red_in_bt601), red_in_bt601);
}

TEST_F(LeanConverter, PassesThroughWhenTheFormatsMatch) {
  Launch launch{small_frames(5) +
                " ! adaptivepool name=first ! leanconvert ! video/x-raw,format=I420 ! adaptivepool name=pool "
                "! fakesink name=out"};
  expect_all_pooled(launch, 5);
  EXPECT_EQ(launch.stat("allocations", "first"), 0) << "the source writes into the later pool";
}

}  // namespace
}  // namespace tidepool::test
