#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using Inputs = Clips;

struct Kind {
  const char* name;
  const char* arguments;
};

class InputKind : public Clips, public testing::WithParamInterface<Kind> {};

TEST_P(InputKind, KeepsEveryFrameAndItsPicture) {
  const std::string name = GetParam().name;
  make(name, picture() + GetParam().arguments);
  must(transcode(job(name, "out.mp4", {.quality = 15})));
  EXPECT_EQ(streams("out.mp4", "width,height,duration,nb_read_packets"), "320,240,2.000000,50");
  EXPECT_GT(psnr("out.mp4", name), 32);
}

INSTANTIATE_TEST_SUITE_P(
    Ordinary, InputKind,
    testing::Values(Kind{"raw.h264", "-c:v libx264"},
                    Kind{"raw.h265", "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le"},
                    Kind{"full_range.h264", "-c:v libx264 -pix_fmt yuvj420p"},
                    Kind{"chroma.mkv", "-c:v libx264 -pix_fmt yuv444p"},
                    Kind{"broadcast.ts", "-c:v mpeg2video -q 2"}, Kind{"old.avi", "-c:v mpeg4 -q 2"},
                    Kind{"web.webm", "-c:v libvpx-vp9 -cpu-used 8 -deadline realtime"},
                    Kind{"edit.mov", "-c:v prores"}, Kind{"camera.avi", "-c:v mjpeg -q 2"},
                    Kind{"uncompressed.avi", "-c:v rawvideo"}),
    [](const auto& kind) { return std::to_string(kind.index); });

TEST_F(Inputs, AreTurnedUpright) {
  make("plain.mp4", picture());
  for (const std::string degrees : {"90", "180", "270"}) {
    make(degrees + ".mp4", "-i plain.mp4 -c copy -metadata:s:v rotate=" + degrees);
    must(transcode(job(degrees + ".mp4", degrees + "-out.mp4", {.quality = 15})));
    EXPECT_GT(psnr(degrees + "-out.mp4", degrees + ".mp4"), 32) << degrees;
  }
}

TEST_F(Inputs, GetSquarePixelsAndEvenSides) {
  make("wide.mp4", picture() + "-vf setsar=2");
  make("odd.webm", picture() + "-vf scale=161:121,setsar=1 -c:v libvpx -deadline realtime");
  must(transcode(job("wide.mp4", "wide.mkv", {.height = 120})));
  must(transcode(job("odd.webm", "odd.mkv")));
  EXPECT_EQ(streams("wide.mkv", "width,height,sample_aspect_ratio"), "320,120,1:1");
  EXPECT_EQ(streams("odd.mkv", "width,height"), "160,120");
}

TEST_F(Inputs, AreDeinterlacedFrameForFrame) {
  make("fields.h264", picture() + "-flags +ildct -top 1");
  must(transcode(job("fields.h264", "out.mp4")));
  EXPECT_EQ(streams("out.mp4", "field_order,nb_read_packets"), "progressive,50");
}

TEST_F(Inputs, ThatChangeSizeGiveOneSize) {
  make("a.h264", picture());
  make("b.h264", picture("640x480"));
  shell("cat a.h264 b.h264 a.h264 > in.h264");
  must(transcode(job("in.h264", "out.mp4", {.lookahead = 20})));
  EXPECT_EQ(streams("out.mp4", "width,height,nb_read_packets"), "320,240,150");
}

TEST_F(Inputs, KeepEveryAudioTrackBehindALongLookahead) {
  make("in.mkv",
       "-f lavfi -i testsrc=duration=14:size=128x96 -f lavfi -i sine=duration=14 -f lavfi -i sine=duration=3 "
       "-map 0 -map 1 -map 2 "
       "-c:a:0 ac3 -ac:a:0 6 -c:a:1 pcm_s16le -pix_fmt yuv420p");
  must(transcode(job("in.mkv", "out.mp4", {.lookahead = 250})));
  EXPECT_EQ(streams("out.mp4", "codec_name,channels", "a"), "aac,6 aac,1");
  EXPECT_EQ(streams("out.mp4", "nb_read_packets"), "350");
}

TEST_F(Inputs, WithALongHoleInTheSoundFinishInSync) {
  // More coded video passes during the hole than the interleaver holds.
  make(
      "in.mkv",
      "-f lavfi -i nullsrc=size=320x240:duration=24,geq='random(1)*255':128:128 -f lavfi -i sine=duration=24 "
      "-af \"aselect='not(between(t,1,20))'\" -pix_fmt yuv420p -preset ultrafast -crf 30 -c:a aac");
  make("in.ts", "-i in.mkv -c copy");
  for (const std::string name : {"in.mkv", "in.ts"}) {
    const Report report = must(transcode(job(name, name + ".mp4", {.quality = 20})));
    EXPECT_GT(report.outputs.at(0).size, mib(12));
    EXPECT_EQ(report.outputs.at(0).frames, 600);
    EXPECT_NEAR(std::stod(streams(name + ".mp4", "duration", "a")), 24, 0.2);
  }
}

TEST_F(Inputs, AreNeverCutShortInSilence) {
  make("a.ts", picture() + "-c:v libx264 -mpegts_start_pid 256");
  make("b.ts", picture() +
                   "-c:v libx264 -mpegts_start_pid 512 -mpegts_pmt_start_pid 4100 -tables_version 1 "
                   "-output_ts_offset 2");
  shell("cat a.ts b.ts > joined.ts");
  EXPECT_EQ(error_of(transcode(job("joined.ts", "out.mp4"))).code, "input_unsupported");

  make("brief.mp4", picture() + "-f lavfi -i sine=duration=12");
  EXPECT_EQ(error_of(transcode(job("brief.mp4", "out.mp4"))).code, "input_unsupported");

  for (const std::string name : {"zeros.mp4", "zeros.mkv"}) {
    make(name, "-f lavfi -i testsrc2=duration=8 -pix_fmt yuv420p -preset ultrafast -movflags faststart");
    const auto size = std::filesystem::file_size(folder / name);
    std::filesystem::resize_file(folder / name, size / 2);
    std::filesystem::resize_file(folder / name, size);
    EXPECT_EQ(error_of(transcode(job(name, "out.mp4"))).code, "input_corrupt") << name;
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "out.mp4"));
}

TEST_F(Inputs, NeedNoVideo) {
  make("in.wav", sound);
  must(transcode(job("in.wav", "out.m4a")));
  EXPECT_NEAR(std::stod(streams("out.m4a", "duration", "a")), 2, 0.1);
}

}  // namespace
}  // namespace tidepool::test
