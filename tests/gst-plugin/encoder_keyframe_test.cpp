#include "tests/gst-plugin/ffmpeg_test.h"

namespace tidepool::test {
namespace {

using testing::ElementsAre;

class SceneCuts : public FfmpegTest, public testing::WithParamInterface<std::string> {
 protected:
  static constexpr GstClockTime frame_time = 40 * GST_MSECOND;

  /// Makes 50 frames with a scene cut after frame 33.
  void SetUp() override {
    ffmpeg(
        "-filter_complex 'testsrc2=size=128x96:duration=1.32[a];mandelbrot=size=128x96[b];[a][b]concat' "
        "-frames:v 50 -pix_fmt yuv420p -f rawvideo in");
  }

  /// Encodes the frames, decodes them starting at packet `first`, and returns the keyframes' numbers.
  std::vector<GstClockTime> keyframes(const std::string& properties, int first = 0) {
    first_ = first;
    packets_ = 0;
    keyframes_.clear();
    Launch launch{"filesrc location=" + (folder / "in").string() + " ! rawvideoparse width=128 height=96 ! " +
                  GetParam() + " name=encoder speed-preset=veryfast key-int-max=20 " + properties +
                  " ! leandec ! " + to_file()};
    gst_pad_add_probe(
        gst::adopt(gst_element_get_static_pad(launch.element("encoder").get(), "src")).get(),
        GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad*, GstPadProbeInfo* info, gpointer self) {
          return static_cast<SceneCuts*>(self)->note(GST_PAD_PROBE_INFO_BUFFER(info));
        },
        this, nullptr);
    EXPECT_TRUE(launch.finish()) << launch.error.message;
    EXPECT_EQ(launch.frames_out(), 50 - first);
    return keyframes_;
  }

 private:
  GstPadProbeReturn note(GstBuffer* packet) {
    start_ = packets_ == 0 ? packet->pts : start_;
    if (!GST_BUFFER_FLAG_IS_SET(packet, GST_BUFFER_FLAG_DELTA_UNIT)) {
      keyframes_.push_back((packet->pts - start_) / frame_time);
    }
    return packets_++ < first_ ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
  }

  int first_ = 0;
  int packets_ = 0;
  GstClockTime start_ = 0;
  std::vector<GstClockTime> keyframes_;
};

INSTANTIATE_TEST_SUITE_P(Each, SceneCuts,
                         testing::Values("leanx264enc", "leanx265enc", "leanav1enc", "leanvp9enc"),
                         [](const auto& test) { return test.param; });

TEST_P(SceneCuts, DisablingThemGivesClosedGopsAtTheInterval) {
  if (GetParam().starts_with("leanx26")) {
    EXPECT_THAT(keyframes(""), ElementsAre(0, 20, 33));
  }
  EXPECT_THAT(keyframes("scene-cut=false bitrate=200"), ElementsAre(0, 20, 40));
  EXPECT_THAT(keyframes("scene-cut=false"), ElementsAre(0, 20, 40));
  const std::string whole = contents_of(folder / "ours");
  (void)keyframes("scene-cut=false", 20);
  EXPECT_TRUE(contents_of(folder / "ours") == whole.substr(whole.size() / 50 * 20));
}

}  // namespace
}  // namespace tidepool::test
