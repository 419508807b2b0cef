// Compares leandec's pictures with ffmpeg's, bit for bit.

#include <gst/video/video.h>

#include "tests/gst-plugin/ffmpeg_test.h"

namespace tidepool::test {
namespace {

struct Clip {
  const char* name;
  const char* encoding;
};

class LeanDecoder : public FfmpegTest {
 protected:
  [[nodiscard]] std::string decoded(const std::string& clip, const std::string& properties = "") const {
    return "filesrc location=" + (folder / clip).string() + " ! parsebin ! leandec name=decoder " +
           properties;
  }
  void make(const std::string& clip, const std::string& encoding, const std::string& size = "176x136") const {
    ffmpeg("-f lavfi -i testsrc2=size=" + size + ":rate=25 -frames:v 30 " + encoding + " " + clip);
  }
  void expect_same_as_ffmpeg(const std::string& clip) const {
    ffmpeg("-i " + clip + " -fps_mode passthrough -noautoscale -f rawvideo theirs");
    const std::string reference = contents_of(folder / "theirs");
    EXPECT_FALSE(reference.empty());
    EXPECT_TRUE(contents_of(folder / "ours") == reference);
  }
};

class Codec : public LeanDecoder, public testing::WithParamInterface<Clip> {};

TEST_P(Codec, MatchesFfmpegWithPooledFrames) {
  make(GetParam().name, GetParam().encoding);
  Launch launch{decoded(GetParam().name, "max-threads=3") + " ! adaptivepool name=pool ! " + to_file()};
  expect_all_pooled(launch, 30);
  expect_same_as_ffmpeg(GetParam().name);
  EXPECT_TRUE(launch.warnings.empty());
}

INSTANTIATE_TEST_SUITE_P(
    All, Codec,
    testing::Values(
        Clip{"a.mp4", "-c:v libx264 -preset veryfast -refs 4"},
        Clip{"a.h264", "-c:v libx264 -preset veryfast -pix_fmt yuv422p10le -flags +ildct"},
        Clip{"a.mkv", "-c:v libx264rgb -preset ultrafast"},
        Clip{"a.mkv", "-c:v libx265 -preset ultrafast -pix_fmt yuv420p10le -x265-params log-level=none"},
        Clip{"a.webm", "-c:v libvpx -cpu-used 8"},
        Clip{"a.webm", "-c:v libvpx-vp9 -cpu-used 5 -pix_fmt yuv444p"},
        Clip{"a.mp4", "-c:v libsvtav1 -preset 12 -pix_fmt yuv420p10le -svtav1-params film-grain=8"},
        Clip{"a.ts", "-c:v mpeg2video -bf 2"}, Clip{"a.avi", "-c:v mpeg4 -bf 2"}));

TEST_F(LeanDecoder, PushesItsReferenceFramesWithoutCopying) {
  make("a.mp4", "-c:v libx264 -preset ultrafast -refs 3");
  Launch launch{decoded("a.mp4", "max-threads=1") +
                " ! adaptivepool name=pool ! fakevideosink name=out sync=false enable-last-sample=false"};
  on_frames(launch, [](GstBuffer* frame) {
    EXPECT_FALSE(gst_buffer_is_all_memory_writable(frame)) << "a writer must get a copy";
    const GstVideoMeta* layout = gst_buffer_get_video_meta(frame);
    ASSERT_NE(layout, nullptr);
    EXPECT_EQ((layout->stride[1] | layout->offset[2]) % 64, 0);
  });
  expect_all_pooled(launch, 30);
  EXPECT_THAT(launch.stat("allocations"), testing::AllOf(testing::Ge(4), testing::Le(5)))
      << "three references";
}

TEST_F(LeanDecoder, AWriterDownstreamDoesNotCorruptItsReferences) {
  make("a.mp4", "-c:v libx264 -preset veryfast");
  Launch launch{
      decoded("a.mp4") +
      " ! tee name=t ! leanconvert ! video/x-raw,format=YV12 ! leanconvert ! video/x-raw,format=I420 ! " +
      to_file() + " async=false t. ! videobalance brightness=0.5 ! fakevideosink sync=false async=false"};
  ASSERT_TRUE(launch.finish()) << launch.error.message;
  expect_same_as_ffmpeg("a.mp4");
}

TEST_F(LeanDecoder, CropsOnEverySide) {
  make("a.h264", "-c:v libx264 -preset ultrafast -x264-params crop-rect=6,4,2,4");
  ASSERT_TRUE(Launch{decoded("a.h264") + " ! " + to_file()}.finish());
  ffmpeg("-flags unaligned -i a.h264 -f rawvideo theirs");
  EXPECT_EQ(contents_of(folder / "ours").size(), 168 * 128 * 3 / 2 * 30);
  EXPECT_TRUE(contents_of(folder / "ours") == contents_of(folder / "theirs"));
}

class Resizing : public Codec {};

TEST_P(Resizing, FollowsTheStreamWithEveryFrameInThePool) {
  const std::string name = GetParam().name;
  make("1" + name, GetParam().encoding);
  make("2" + name, GetParam().encoding, "320x240");
  folder.write(name, contents_of(folder / ("1" + name)) + contents_of(folder / ("2" + name)) +
                         contents_of(folder / ("1" + name)));
  Launch launch{decoded(name, "max-threads=3") + " ! adaptivepool name=pool ! " + to_file()};
  expect_all_pooled(launch, 90);
  std::string parts;
  for (const char* part : {"1", "2", "1"}) {
    ffmpeg("-i " + (part + name) + " -f rawvideo theirs");
    parts += contents_of(folder / "theirs");
  }
  EXPECT_TRUE(contents_of(folder / "ours") == parts);
}

INSTANTIATE_TEST_SUITE_P(All, Resizing,
                         testing::Values(Clip{"a.h264", "-c:v libx264 -preset veryfast"},
                                         Clip{"a.h265",
                                              "-c:v libx265 -preset ultrafast -x265-params log-level=none"},
                                         Clip{"a.m2v", "-c:v mpeg2video -bf 2"}));

TEST_F(LeanDecoder, KeepsTimesAndColour) {
  make("a.mkv",
       "-c:v libx264 -preset veryfast -vf setpts=N*N/25/TB,setsar=4/3,"
       "setparams=range=pc:colorspace=bt2020nc:color_primaries=bt2020:color_trc=arib-std-b67 -fps_mode vfr");
  Launch launch{decoded("a.mkv") + " ! fakesink name=out"};
  GstClockTime frame = 0;
  on_frames(launch, [&](GstBuffer* buffer) {
    EXPECT_EQ(GST_BUFFER_PTS(buffer), frame * frame * 40 * GST_MSECOND);
    ++frame;
  });
  ASSERT_TRUE(launch.finish());
  EXPECT_EQ(frame, 30U);
  const GstVideoInfo info = format_out(launch);
  EXPECT_EQ(info.colorimetry.range, GST_VIDEO_COLOR_RANGE_0_255);
  EXPECT_EQ(info.colorimetry.matrix, GST_VIDEO_COLOR_MATRIX_BT2020);
  EXPECT_EQ(info.colorimetry.transfer, GST_VIDEO_TRANSFER_ARIB_STD_B67);
  EXPECT_EQ(info.par_n * 3, info.par_d * 4);
}

TEST_F(LeanDecoder, KeepsGuessedColorimetryAcrossASizeChange) {
  make("1.h264", "-c:v libx264 -preset ultrafast");
  make("2.h264", "-c:v libx264 -preset ultrafast", "64x720");
  folder.write("a.h264", contents_of(folder / "1.h264") + contents_of(folder / "2.h264"));
  Launch launch{decoded("a.h264") + " ! fakesink name=out"};
  ASSERT_TRUE(launch.finish());
  EXPECT_EQ(format_out(launch).height, 720);
  EXPECT_EQ(format_out(launch).colorimetry.matrix, GST_VIDEO_COLOR_MATRIX_BT601);
}

TEST_F(LeanDecoder, ConcealsDamageAndWarns) {
  make("a.h264", "-c:v libx264 -preset veryfast -qp 5");
  std::string bytes = contents_of(folder / "a.h264");
  bytes.replace(bytes.size() / 2, 60, 60, '\x55');
  folder.write("a.h264", bytes);
  Launch launch{decoded("a.h264", "max-threads=1") + " ! adaptivepool name=pool ! fakesink name=out"};
  ASSERT_TRUE(launch.finish());
  EXPECT_GE(launch.frames_out(), 29);
  EXPECT_TRUE(launch.warned("decode_errors"));
}

TEST_F(LeanDecoder, RefusesPicturesThatGStreamerHasNoFormatFor) {
  make("a.h265", "-c:v libx265 -preset ultrafast -pix_fmt gray10le -x265-params log-level=none");
  Launch launch{decoded("a.h265") + " ! fakesink"};
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "input_unsupported");
  EXPECT_THAT(launch.error.message, testing::HasSubstr("gray10"));
}

TEST_F(LeanDecoder, SeeksAndStopsWhileItsThreadsWaitForFrames) {
  make("a.mkv", "-c:v libx264 -preset veryfast");
  Launch launch{decoded("a.mkv", "max-threads=4") +
                " ! adaptivepool name=pool upstream-frames=8 ! queue ! fakesink name=out"};
  launch.set_state(GST_STATE_PAUSED);
  std::uint64_t waits = 0;
  for (int seeks = 0; seeks < 10; ++seeks) {
    ASSERT_EQ(gst_element_get_state(launch.pipeline(), nullptr, nullptr, 60 * GST_SECOND),
              GST_STATE_CHANGE_SUCCESS);
    // Every other seek comes once the decoder is blocked on the pool, and the rest race with it.
    ASSERT_TRUE(launch.wait_until([&] { return seeks % 2 == 0 || launch.stat("waits") > waits; }));
    waits = launch.stat("waits");
    launch.seek_to_start();
  }
  ASSERT_EQ(gst_element_get_state(launch.pipeline(), nullptr, nullptr, 60 * GST_SECOND),
            GST_STATE_CHANGE_SUCCESS);
  const std::uint64_t before = launch.frames_out();
  ASSERT_TRUE(launch.finish()) << launch.error.message;
  EXPECT_EQ(launch.frames_out() - before, 29);
  launch.set_state(GST_STATE_PAUSED);
  launch.seek_to_start();
  launch.set_state(GST_STATE_NULL);
  EXPECT_EQ(launch.stat("allocated-frames"), 0);
}

TEST_F(LeanDecoder, ABudgetBelowItsReferencesFailsInsteadOfHanging) {
  make("a.mp4", "-c:v libx264 -preset veryfast");
  Launch launch{decoded("a.mp4", "max-threads=4") + " ! adaptivepool budget=100K ! fakesink"};
  EXPECT_FALSE(launch.finish());
  EXPECT_EQ(launch.error.code, "budget_too_small");
  EXPECT_THAT(launch.error.message, testing::HasSubstr("decoder references"));
}

TEST_F(LeanDecoder, DecoderAndConverterAreNotAutoplugged) {
  const Launch launch{"leandec name=leandec ! leanconvert name=leanconvert"};
  for (const char* name : {"leandec", "leanconvert"}) {
    EXPECT_EQ(
        gst_plugin_feature_get_rank(GST_PLUGIN_FEATURE(gst_element_get_factory(launch.element(name).get()))),
        GST_RANK_NONE);
  }
}

}  // namespace
}  // namespace tidepool::test
