#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::DoubleNear;
using testing::Pair;
using testing::Pointwise;
using Timing = Clips;

constexpr double sync_tolerance = 0.015;

TEST_F(Timing, AVariableRateIsKeptToTheLastFrame) {
  make("in.mp4", picture() + "-vf \"select='lt(t,0.5)+not(mod(n,12))'\" -fps_mode vfr -bf 0");
  make("in.webm", "-i in.mp4 -fps_mode vfr -enc_time_base 1:1000 -c:v libvpx -cpu-used 8");
  for (const std::string input : {"in.mp4", "in.webm"}) {
    const Fraction rate = must(probe(folder / input)).video.value().frame_rate.value();
    EXPECT_LE(rate.numerator / rate.denominator, 25);
    for (const std::string& output : {input + ".mp4", input + ".mkv"}) {
      must(transcode(job(input, output, {.b_frames = 3})));
      EXPECT_THAT(times(output), Pointwise(DoubleNear(0.001), times("in.mp4"))) << output;
    }
  }
}

TEST_F(Timing, TimestampsRoundedToMillisecondsRegainTheirExactRate) {
  make("in.mkv", "-f lavfi -i testsrc=duration=1:rate=24000/1001:size=64x48");
  must(transcode(job("in.mkv", "out.mp4")));
  EXPECT_EQ(streams("out.mp4", "r_frame_rate,avg_frame_rate"), "24000/1001,24000/1001");
}

TEST_F(Timing, ARawStreamWithoutARateGets25FpsAndAWarning) {
  make("timed.h264", "-f lavfi -i testsrc=duration=1:rate=30:size=64x48,format=yuv420p");
  make("untimed.h265", "-i timed.h264 -x265-params log-level=none:vui-timing-info=0 -preset ultrafast");
  EXPECT_THAT(must(transcode(job("timed.h264", "timed.mp4"))).warnings, are_warnings());
  EXPECT_THAT(must(transcode(job("untimed.h265", "untimed.mp4"))).warnings,
              are_warnings("frame_rate_assumed"));
  EXPECT_EQ(streams("timed.mp4", "avg_frame_rate,nb_read_packets"), "30/1,30");
  EXPECT_EQ(streams("untimed.mp4", "avg_frame_rate,nb_read_packets"), "25/1,30");
}

TEST_F(Timing, TimestampsAssignedInDecodingOrderAreSorted) {
  make("whole.mp4", picture("64x64") + "-x264-params b-adapt=0");
  make("in.mkv", "-i whole.mp4 -c copy -bsf:v setts=pts=DTS");
  must(transcode(job("in.mkv", "out.mp4")));
  // The wrong order can be detected only from the fifth frame on.
  const std::vector<double> shown = times("out.mp4");
  const std::vector<double> even = times("whole.mp4");
  EXPECT_THAT(std::vector(shown.begin() + 5, shown.end()),
              Pointwise(DoubleNear(0.001), std::vector(even.begin() + 5, even.end())));
}

TEST_F(Timing, RawMpeg2KeepsItsPulldown) {
  make("film.m2v", "-f lavfi -i testsrc=duration=2:rate=30000/1001:size=64x64 -flags +ildct");
  // Set progressive_frame in every picture coding extension, and repeat_first_field in every other one.
  std::string bytes = contents_of(folder / "film.m2v");
  bool repeats = false;
  for (std::size_t at = 0; at + 8 < bytes.size(); ++at) {
    if (bytes.compare(at, 4, "\0\0\1\xb5", 4) == 0 && (bytes[at + 4] & 0xf0) == 0x80) {
      repeats = !repeats;
      bytes[at + 7] = static_cast<char>(bytes[at + 7] | (repeats ? 2 : 0));
      bytes[at + 8] = static_cast<char>(bytes[at + 8] | 0x80);
    }
  }
  folder.write("in.m2v", bytes);
  EXPECT_EQ(must(transcode(job("in.m2v", "out.mp4"))).outputs.at(0).frames, 60);
  EXPECT_NEAR(std::stod(streams("out.mp4", "duration")), 2.5, 0.05);
}

TEST_F(Timing, FramesOutsideTheEditListAreHidden) {
  for (const std::string codec : {"libx264", "libx265 -x265-params log-level=none:keyint=20",
                                  "libvpx-vp9 -cpu-used 8", "libsvtav1 -preset 12", "mpeg4"}) {
    make("-y whole.mp4", flash_and_beep(3, 2) + "-c:v " + codec);
    make("-y in.mp4", "-ss 1.2 -i whole.mp4 -c copy");
    std::filesystem::remove(folder / "out.mp4");
    EXPECT_EQ(must(transcode(job("in.mp4", "out.mp4"))).outputs.at(0).frames, 45) << codec;
    EXPECT_THAT(flash_and_lag("out.mp4"),
                Pair(DoubleNear(0.8, sync_tolerance), DoubleNear(0, sync_tolerance)))
        << codec;
  }
}

TEST_F(Timing, AudioStaysInSyncInEveryContainer) {
  make("in.mov", flash_and_beep(2, 1) + "-c:a pcm_s16le");
  for (const std::string name : {"out.mp4", "out.mkv", "out.webm", "out.ts", "out.m3u8"}) {
    must(transcode(job("in.mov", name, name == "out.webm" ? VideoSettings{} : VideoSettings{.b_frames = 3})));
    EXPECT_NEAR(flash_and_lag(name).second, 0, sync_tolerance) << name;
  }
}

TEST_F(Timing, ATrackThatStartsLateStaysLateAndTheOutputStartsAtZero) {
  make("both.mov", flash_and_beep(2, 1) + "-c:a pcm_s16le");
  make("late_audio.mkv",
       "-i both.mov -itsoffset 0.5 -i both.mov -map 0:v -map 1:a -c copy -output_ts_offset 100");
  make("late_video.mkv", "-itsoffset 0.5 -i both.mov -i both.mov -map 0:v -map 1:a -c copy");
  must(transcode(job("late_audio.mkv", "late_audio.mp4")));
  must(transcode(job("late_video.mkv", "late_video.mp4")));
  EXPECT_THAT(flash_and_lag("late_audio.mp4"),
              Pair(DoubleNear(1, sync_tolerance), DoubleNear(0.5, sync_tolerance)));
  EXPECT_THAT(flash_and_lag("late_video.mp4"),
              Pair(DoubleNear(1.5, sync_tolerance), DoubleNear(-0.5, sync_tolerance)));
  EXPECT_EQ(times("late_audio.mp4").at(0), 0);
  make("late_audio.asf", "-i late_audio.mkv -ar 22050");
  must(transcode(job("late_audio.asf", "held_back.mp4")));
  EXPECT_NEAR(times("held_back.mp4", "a").at(0), 0.5, 0.1);
}

TEST_F(Timing, TheTimelineContinuesAcrossWrapsAndJumps) {
  const std::string coded = flash_and_beep(2, 1) + "-c:v libx264 ";
  make("wrap.ts", coded + "-output_ts_offset 95441.7");
  make("early.ts", coded);
  make("late.ts", coded + "-output_ts_offset 5000");
  shell(
      "cat early.ts late.ts > forward.ts && cat late.ts early.ts > back.ts && cat early.ts early.ts > "
      "again.ts");
  for (const auto& [name, frames] :
       {std::pair{"wrap", 50}, {"forward", 100}, {"back", 100}, {"again", 100}}) {
    const std::string output = std::string{name} + ".mp4";
    EXPECT_EQ(must(transcode(job(std::string{name} + ".ts", output))).outputs.at(0).frames, frames) << name;
    EXPECT_THAT(flash_and_lag(output), Pair(DoubleNear(frames / 25.0 - 1, 0.2), DoubleNear(0, 0.04))) << name;
  }
}

TEST_F(Timing, ASingleCorruptTimestampIsIgnored) {
  make("whole.ts", flash_and_beep(4, 3) + "-c:v libx264");
  for (const std::string damage :
       {"v setts=pts='PTS+eq(N\\,20)*500000'", "v setts=pts='PTS+eq(N\\,20)*70000000'"}) {
    make("-y in.ts", "-i whole.ts -c copy -bsf:" + damage);
    std::filesystem::remove(folder / "out.mp4");
    must(transcode(job("in.ts", "out.mp4")));
    EXPECT_THAT(flash_and_lag("out.mp4"), Pair(DoubleNear(3, 0.04), DoubleNear(0, sync_tolerance))) << damage;
  }
  // The third audio PES header has its timestamp moved forward by 5.8 s, and then by 745 s.
  for (const std::size_t byte : {11, 10}) {
    std::string bytes = contents_of(folder / "whole.ts");
    std::size_t header = 0;
    for (int count = 0; count < 3; ++count) {
      header = bytes.find(std::string_view{"\0\0\1\xc0", 4}, header + 1);
    }
    bytes.at(header + byte) = static_cast<char>(bytes.at(header + byte) ^ (byte == 11 ? 0x20 : 0x10));
    folder.write("in.ts", bytes);
    std::filesystem::remove(folder / "out.mp4");
    must(transcode(job("in.ts", "out.mp4")));
    EXPECT_THAT(flash_and_lag("out.mp4"), Pair(DoubleNear(3, 0.04), DoubleNear(0, sync_tolerance))) << byte;
  }
}

TEST_F(Timing, ALongPauseWithinTheDeclaredLengthIsKept) {
  make("in.flv",
       "-f lavfi -i testsrc=duration=19:size=64x64 -vf \"select='not(between(t,2,17))'\" -fps_mode vfr -c:v "
       "libx264 -pix_fmt yuv420p");
  must(transcode(job("in.flv", "out.mp4")));
  EXPECT_NEAR(times("out.mp4").back(), 18.96, 0.001);
}

TEST_F(Timing, AnEditListMayEndLongBeforeTheSamples) {
  make("whole.mp4", "-f lavfi -i testsrc=duration=8:size=64x64 -pix_fmt yuv420p -movie_timescale 1000");
  std::string bytes = contents_of(folder / "whole.mp4");
  bytes.replace(bytes.rfind("elst") + 12, 4, std::string_view{"\0\0\x07\xd0", 4});
  folder.write("in.mp4", bytes);
  EXPECT_EQ(must(transcode(job("in.mp4", "out.mp4"))).outputs.at(0).frames, 50);
}

TEST_F(Timing, ACaptureThatStartsMidGopBeginsAtItsFirstKeyframe) {
  for (const std::string codec :
       {"libx264 -sc_threshold 0",
        "libx265 -x265-params log-level=none:scenecut=0:open-gop=0:repeat-headers=1",
        "mpeg2video -sc_threshold 1000000000"}) {
    make("-y whole.ts", flash_and_beep(4, 3) + "-g 25 -c:v " + codec);
    make("-y in.ts", "-i whole.ts -ss 0.5 -copyinkf -c copy");
    std::filesystem::remove(folder / "out.mp4");
    EXPECT_EQ(must(transcode(job("in.ts", "out.mp4"))).outputs.at(0).frames, 75) << codec;
    EXPECT_NEAR(flash_and_lag("out.mp4").second, 0, sync_tolerance) << codec;
  }
}

TEST_F(Timing, AnAudioGapIsFilledWithSilence) {
  make("in.mkv", flash_and_beep(16, 15) + "-af \"aselect='not(between(t,1,14))'\" -c:a aac");
  make("in.ts", "-i in.mkv -c copy -pes_payload_size 0");
  for (const std::string name : {"in.mkv", "in.ts"}) {
    EXPECT_EQ(must(transcode(job(name, name + ".mp4"))).outputs.at(0).frames, 400);
    EXPECT_NEAR(flash_and_lag(name + ".mp4").second, 0, sync_tolerance) << name;
  }
}

TEST_F(Timing, ATrimKeepsExactlyItsPart) {
  make("in.mp4", flash_and_beep(8, 5) + "-g 30 -c:a aac");
  make("in.mkv", "-i in.mp4 -c:v copy -c:a flac");
  make("in.ts", "-i in.mp4 -c copy");
  make("in.avi", "-i in.mp4 -c:v mpeg4 -c:a pcm_s16le");
  for (const std::string name : {"in.mp4", "in.mkv", "in.ts", "in.avi"}) {
    Job part = job(name, name + ".mp4");
    part.trim = {4s, 6s};
    EXPECT_EQ(must(transcode(part)).outputs.at(0).frames, 50) << name;
    EXPECT_THAT(flash_and_lag(name + ".mp4"), Pair(DoubleNear(1, 0.04), DoubleNear(0, sync_tolerance)))
        << name;
    EXPECT_NEAR(std::stod(streams(name + ".mp4", "duration", "a")), 2, 0.005) << name;
  }
  make("small.flv",
       "-f lavfi -i testsrc=duration=2:size=64x64 -c:v libx264 -g 25 -pix_fmt yuv420p -flvflags "
       "no_duration_filesize");
  make("large.flv",
       "-f lavfi -i testsrc=duration=4:size=128x128 -c:v libx264 -g 25 -pix_fmt yuv420p -flvflags "
       "no_duration_filesize -output_ts_offset 2");
  shell("tail -c +14 large.flv | cat small.flv - > in.flv");
  Job resized = job("in.flv", "resized.mp4");
  resized.trim.start = 5s;
  EXPECT_THAT(must(transcode(resized)).warnings, are_warnings());

  Job beyond = job("in.mp4", "out.mp4");
  beyond.trim.start = 9s;
  EXPECT_EQ(error_of(transcode(beyond)).field, "/trim/start_seconds");
  beyond.trim = {2s, 1s};
  EXPECT_EQ(error_of(transcode(beyond)).field, "/trim/end_seconds");
  beyond.trim = {2010ms, 2020ms};
  EXPECT_EQ(error_of(transcode(beyond)).field, "/trim");
}

}  // namespace
}  // namespace tidepool::test
