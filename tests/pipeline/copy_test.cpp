// Video that is copied, `copy_if_possible`, and `metadata: "none"`.
#include <algorithm>
#include <iterator>
#include <sstream>

#include "tests/pipeline/clips.h"
#include "tests/pipeline/mp4_editor.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// Keyframes come every 20 frames, which is 0.8 s, with three B-frames between the others.
constexpr const char* x264_gops = " -c:v libx264 -preset veryfast -g 20 -sc_threshold 0 -bf 3 -b_strategy 0 ";
constexpr const char* x265_gops =
    " -c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=20:scenecut=0:b-adapt=0:bframes=3 ";

class Copying : public Clips {
 protected:
  /// The checksums of a video's decoded frames, and their times from the first.
  struct Decoded {
    std::vector<std::string> sums;
    std::vector<double> times;

    [[nodiscard]] Decoded part(std::ptrdiff_t first, std::ptrdiff_t count) const {
      Decoded some{{sums.begin() + first, sums.begin() + first + count}, {}};
      std::transform(times.begin() + first, times.begin() + first + count, std::back_inserter(some.times),
                     [&](double time) { return time - times[first]; });
      return some;
    }
  };

  static std::string moving(int seconds = 2, const std::string& size = "128x96") {
    return " -f lavfi -i testsrc2=rate=25:size=" + size + ":duration=" + std::to_string(seconds) + " ";
  }

  [[nodiscard]] Decoded decoded(const std::string& file) const {
    std::istringstream lines{shell("ffmpeg -nostdin -v fatal -noautorotate -i " + file +
                                   " -map 0:v:0 -fps_mode passthrough -noautoscale -enc_time_base 1/90000 -f "
                                   "framecrc - | awk -F, '!/^#/ { print $3, $6 }'")};
    Decoded all;
    std::string sum;
    for (double ticks = 0; lines >> ticks >> sum;) {
      all.sums.push_back(sum);
      all.times.push_back(ticks / 90000);
    }
    return all.sums.empty() ? all : all.part(0, std::ssize(all.sums));
  }

  [[nodiscard]] Job copying(const std::string& input, const std::string& output,
                            const Trim& trim = {}) const {
    return {.input = folder / input,
            .outputs = {{.path = folder / output, .video = {.codec = Codec::copy}, .overwrite = true}},
            .trim = trim};
  }

  /// Runs the job, whose first output must then have exactly these frames at these times.
  Report expect_frames(const Job& copy, const Decoded& expected) const {
    const std::string output = copy.outputs[0].path.filename();
    SCOPED_TRACE(copy.input.filename().string() + " to " + output);
    Report report = must(transcode(copy));
    const Decoded got = decoded(output);
    EXPECT_FALSE(expected.sums.empty());
    EXPECT_EQ(got.sums, expected.sums);
    EXPECT_THAT(got.times, testing::Pointwise(DoubleNear(0.002), expected.times));
    EXPECT_EQ(report.outputs[0].frames, expected.sums.size());
    return report;
  }

  void expect_refusal(const Job& copy, const ErrorKind& kind, const std::string& field) const {
    const std::string before = listing();
    const Error error = error_of(transcode(copy));
    EXPECT_EQ(error.code, kind.code) << error.message;
    EXPECT_EQ(error.field, field);
    EXPECT_EQ(listing(), before);
  }

  /// Gives in.mp4, which has only video, an edit for each start and length in milliseconds.
  void make_edited(const std::vector<std::pair<int, int>>& edits) const {
    make("-y plain.mp4", moving(4) + x264_gops + "-video_track_timescale 1000 -movie_timescale 1000");
    Mp4Editor file{folder / "plain.mp4"};
    std::string list = fields({0, std::ssize(edits)});
    for (const auto& [start, length] : edits) {
      constexpr int encoder_delay = 80;
      list += fields({length, start + encoder_delay, 65536});
    }
    file.replace("elst", 0, box("elst", list));
    folder.write("in.mp4", file.bytes);
  }

  /// Returns the codec that `copy_if_possible` gives the first output.
  [[nodiscard]] Codec choice(const std::string& input, const std::string& output, VideoSettings video = {},
                             const Trim& trim = {}) const {
    video.copy_if_possible = true;
    Job chooses = job(input, output, video);
    chooses.trim = trim;
    const EffectiveOutput effective = must(plan_job(chooses)).effective.outputs.at(0);
    EXPECT_NE(effective.video_reason, "");
    return effective.video->codec;
  }
};

TEST_F(Copying, NeedsNoDecoderAndNoEngine) {
  make("in.mkv", moving() + sine_audio + x264_gops);
  Job copy = copying("in.mkv", "out.mp4");
  copy.engine = Engine::nvidia;
  const JobPlan plan = must(plan_job(copy));
  EXPECT_EQ(plan.effective.decoder, "");
  EXPECT_EQ(plan.effective.device, "");
  EXPECT_EQ(plan.effective.outputs[0].video,
            (VideoSettings{.codec = Codec::copy, .width = 128, .height = 96, .bit_depth = 8}));
  expect_explained(plan);
  const Report report = expect_frames(copy, decoded("in.mkv"));
  EXPECT_THAT(report.warnings, are_warnings());
  EXPECT_EQ(report.progress.frames, 50U);
  EXPECT_EQ(report.outputs[0].start, std::nullopt);
  const std::string bytes = contents_of(folder / "out.mp4");
  EXPECT_LT(bytes.find("moov"), bytes.find("mdat"));
}

TEST_F(Copying, PutsTheIndexFirstWhetherOrNotTheRoomForItSuffices) {
  make("part.mkv", moving(1, "640x480") + "-vf noise=alls=100:allf=t -preset ultrafast -qp 1");
  make("even.mkv", "-stream_loop 3 -i part.mkv -c copy");
  // The room is for audio packets of the usual length, and these are far shorter.
  make("many.mkv",
       "-i even.mkv -f lavfi -i sine=duration=4:sample_rate=48000 -c:v copy -c:a flac -frame_size 16");
  const auto checksum = [&](const std::string& file) {
    return shell("ffmpeg -v error -i " + file + " -map 0:v -c copy -f hash -hash adler32 -");
  };
  for (const std::string input : {"even.mkv", "many.mkv"}) {
    Job copy = copying(input, "out.mp4");
    copy.outputs[0].audio.codec = AudioCodec::copy;
    must(transcode(copy));
    EXPECT_EQ(checksum("out.mp4"), checksum(input));
    EXPECT_EQ(
        shell(
            "ffprobe -v trace out.mp4 2>&1 | sed -n \"s/.*type:'\\(....\\)' parent:'root'.*/\\1/p\" | xargs"),
        "ftyp moov free free mdat");
  }
}

TEST_F(Copying, KeepsReorderedFramesThroughEveryContainer) {
  for (const auto& [coding, raw] : {std::pair{x264_gops, "raw.h264"}, std::pair{x265_gops, "raw.h265"}}) {
    make("-y in.mp4", moving() + coding);
    const Decoded source = decoded("in.mp4");
    // Each output is the next input, so each container is both written and read.
    std::string input = "in.mp4";
    for (const char* output : {"a.mkv", "b.ts", "c.mov", raw, "d.mkv", "e.mp4"}) {
      EXPECT_THAT(expect_frames(copying(input, output), source).warnings, are_warnings());
      input = output;
    }
  }
  EXPECT_EQ(streams("e.mp4", "codec_tag_string"), "hvc1");
}

TEST_F(Copying, TakesCodecsThatCannotBeEncodedHere) {
  struct CodecCase {
    const char* input;
    const char* coding;
    std::vector<const char*> outputs;
  };
  for (const CodecCase& own :
       std::vector<CodecCase>{{"mpeg2.mpg", "-c:v mpeg2video -bf 2", {"a.mp4", "a.ts"}},
                              {"mpeg4.mp4", "-c:v mpeg4 -bf 2", {"b.ts", "b.mkv"}},
                              {"vp8.webm", "-c:v libvpx -cpu-used 8", {"c.ivf", "c.mkv"}},
                              {"vp9.ivf", "-c:v libvpx-vp9 -cpu-used 8", {"d.mp4", "d.webm"}},
                              {"prores.mkv", "-c:v prores -profile:v 1", {"e.mov"}}}) {
    make(own.input, moving(1) + own.coding);
    const Decoded source = decoded(own.input);
    for (const char* output : own.outputs) {
      expect_frames(copying(own.input, output), source);
    }
  }
  EXPECT_EQ(streams("e.mov", "codec_tag_string"), "apcs");
  expect_refusal(copying("vp8.webm", "no.mp4"), errc::unsupported_setting, "/outputs/0/video/codec");
  Job ladder = copying("mpeg4.mp4", "no.m3u8");
  ladder.outputs[0].renditions = {{.height = 48}, {.codec = Codec::copy}};
  expect_refusal(ladder, errc::unsupported_setting, "/outputs/0/renditions/1/codec");
}

TEST_F(Copying, FindsTheOrderOfFramesThatHaveNoPresentationTimes) {
  for (const char* coding : {x264_gops, " -c:v mpeg4 -bf 2 -g 20 "}) {
    make("-y good.mp4", moving() + coding);
    make("-y in.avi", moving() + coding);
    expect_frames(copying("in.avi", "out.mp4"), {decoded("in.avi").sums, decoded("good.mp4").times});
  }
  make("-y good.mp4", moving() + x264_gops);
  make("rising.mp4", "-i good.mp4 -c copy -bsf:v setts=pts=DTS");
  expect_frames(copying("rising.mp4", "out.mkv"), decoded("good.mp4"));
}

TEST_F(Copying, KeepsDecodingTimesInOrderAtAVariableRate) {
  make("in.mkv", moving(4) + "-vf \"select='lt(mod(n,30),9)'\" -fps_mode passthrough" + x264_gops);
  expect_frames(copying("in.mkv", "out.mp4"), decoded("in.mkv"));
}

TEST_F(Copying, FollowsJoinedRecordingsWithOtherParameterSets) {
  make("a.ts", moving(1) + x264_gops);
  make("b.ts", moving(1, "160x120") + x264_gops);
  shell("cat a.ts b.ts > in.ts");
  const Report report = must(transcode(copying("in.ts", "out.mp4")));
  EXPECT_THAT(report.warnings, are_warnings());
  const Decoded got = decoded("out.mp4");
  ASSERT_EQ(got.sums.size(), 50U);
  EXPECT_EQ(got.part(0, 25).sums, decoded("a.ts").sums);
  EXPECT_EQ(got.part(25, 25).sums, decoded("b.ts").sums);
  EXPECT_NEAR(got.times.back(), 1.96, 0.05);
  EXPECT_EQ(choice("in.ts", "web.mp4"), Codec::h264);
}

TEST_F(Copying, KeepsRotationOrRefuses) {
  make("plain.mp4", moving(1) + x264_gops);
  make_turned("in.mp4", "plain.mp4");
  EXPECT_EQ(must(plan_job(copying("in.mp4", "out.mov"))).effective.outputs[0].video->width, 96U);
  must(transcode(copying("in.mp4", "out.mov")));
  EXPECT_EQ(must(probe(folder / "out.mov")).video->orientation, Orientation::rotate_270);
  for (const char* output : {"out.mkv", "out.ts", "out.m3u8"}) {
    expect_refusal(copying("in.mp4", output), errc::unsupported_setting, "/outputs/0/video/codec");
    EXPECT_EQ(choice("in.mp4", output), Codec::h264);
  }
  EXPECT_EQ(choice("in.mp4", "out.mp4", {.resolution = 96}), Codec::copy);
}

TEST_F(Copying, KeepsTheContainersAspectRatioOrRefuses) {
  make("plain.mkv", moving(1) + x264_gops);
  make("in.mkv", "-i plain.mkv -c copy -aspect 2:1");
  must(transcode(copying("in.mkv", "out.mp4")));
  EXPECT_EQ(streams("out.mp4", "display_aspect_ratio"), "2:1");
  expect_refusal(copying("in.mkv", "out.ts"), errc::unsupported_setting, "/outputs/0/video/codec");
}

TEST_F(Copying, KeepsHdrMetadataAndDolbyVisionsRecord) {
  make("plain.mp4", moving(1) + hdr10 + "-pix_fmt yuv420p10le" + x265_gops);
  Mp4Editor file{folder / "plain.mp4"};
  // The record is of profile 8.1.
  file.insert_before("hvcC", box("dvvC", fields({0x0100100d, 0x10000000, 0, 0, 0, 0})) +
                                 box("clli", fields({1000 << 16 | 400})));
  folder.write("in.mp4", file.bytes);
  for (const std::string output : {"out.mp4", "out.mkv"}) {
    EXPECT_THAT(must(transcode(copying("in.mp4", output))).warnings, are_warnings());
    EXPECT_THAT(shell("ffprobe -v error -show_streams " + output),
                AllOf(HasSubstr("dv_profile=8"), HasSubstr("max_content=1000"),
                      HasSubstr("color_transfer=smpte2084")));
  }
  EXPECT_THAT(must(transcode(copying("in.mp4", "out.ts"))).warnings, are_warnings(warning::metadata_dropped));
  must(transcode(copying("out.ts", "out.m3u8")));
  EXPECT_THAT(contents_of(folder / "out.m3u8"), HasSubstr("VIDEO-RANGE=PQ"));
}

TEST_F(Copying, HidesWhatAnEditListHides) {
  make_edited({{1000, 1080}});
  const Decoded whole = decoded("plain.mp4");
  EXPECT_THAT(expect_frames(copying("in.mp4", "out.mp4"), whole.part(25, 27)).warnings, are_warnings());
  EXPECT_EQ(must(probe(folder / "out.mp4")).duration, 1080ms);

  const Report shown = must(transcode(copying("in.mp4", "out.mkv")));
  EXPECT_THAT(shown.warnings, are_warnings("hidden_frames_shown"));
  EXPECT_EQ(decoded("out.mkv").sums, whole.part(20, 33).sums);
  EXPECT_EQ(choice("in.mp4", "out.mkv"), Codec::h264);
}

TEST_F(Copying, JoinsEditsOnlyAtKeyframes) {
  make_edited({{0, 800}, {2400, 800}});
  const Decoded whole = decoded("plain.mp4");
  Decoded joined = whole.part(0, 40);
  std::ranges::copy(whole.part(60, 20).sums, joined.sums.begin() + 20);
  expect_frames(copying("in.mp4", "out.mp4"), joined);

  make_edited({{0, 800}, {2600, 600}});
  expect_refusal(copying("in.mp4", "no.mp4"), errc::unsupported_setting, "/outputs/0/video/codec");
}

TEST_F(Copying, ATrimStartsAtAKeyframeAndEndsWithWholeFrames) {
  make("in.mp4", moving(4) + x264_gops);
  const Decoded whole = decoded("in.mp4");
  for (const std::string input : {"in.mp4", "in.mkv", "in.ts", "in.h264"}) {
    if (input != "in.mp4") {
      make(input, "-i in.mp4 -c copy");
    }
    // Frames 69 and 70 are B-frames that need frame 72.
    const Report report = expect_frames(copying(input, "out.mp4", {2700ms, 2820ms}), whole.part(60, 13));
    EXPECT_THAT(report.warnings, are_warnings("trim_moved"));
    EXPECT_EQ(report.outputs[0].start, 2400ms);
  }
  const Report exact = expect_frames(copying("in.mkv", "out.mp4", {800ms, 1600ms}), whole.part(20, 20));
  EXPECT_THAT(exact.warnings, are_warnings());
  EXPECT_EQ(exact.outputs[0].start, 800ms);
  expect_refusal(copying("in.ts", "no.mp4", {.start = 9s}), errc::invalid_job, "/trim");
}

TEST_F(Copying, ASubtitleFileStartsWithTheCopyBesideIt) {
  folder.write("in.srt", "1\n00:00:03,000 --> 00:00:03,500\nHello\n");
  make("video.mkv", moving(4) + x264_gops);
  make("in.mkv", "-i video.mkv -i in.srt -c copy");
  Job both = copying("in.mkv", "out.mp4", {.start = 2700ms});
  both.outputs.push_back({folder / "out.srt"});
  EXPECT_EQ(must(transcode(both)).outputs[0].start, 2400ms);
  EXPECT_THAT(contents_of(folder / "out.srt"), testing::HasSubstr("00:00:00,600 --> 00:00:01,100"));
}

TEST_F(Copying, LeavesOutWhatNeedsAnEarlierGop) {
  for (const std::string& coding :
       {std::string{x265_gops}, x264_gops + std::string{"-x264-params open-gop=1"},
        std::string{" -c:v mpeg2video -g 20 -bf 3 -sc_threshold 1000000000"}}) {
    SCOPED_TRACE(coding);
    make("-y in.mkv", moving(3) + coding);
    expect_frames(copying("in.mkv", "out.mp4", {.start = 1700ms}), decoded("in.mkv").part(40, 35));
    EXPECT_EQ(streams("out.mp4", "nb_read_packets"), "35");
  }
  make("whole.ts", moving(2) + x264_gops);
  make("late.ts", "-i whole.ts -c copy -copyinkf -bsf:v \"noise=drop='lt(n,7)'\"");
  EXPECT_THAT(expect_frames(copying("late.ts", "out.mkv"), decoded("whole.ts").part(20, 30)).warnings,
              are_warnings());
}

TEST_F(Copying, AllTracksOfACopiedTrimStayInStepWhileOtherOutputsAreExact) {
  folder.write("words.srt", "1\n00:00:02,500 --> 00:00:02,600\nhello\n");
  make("in.mkv", flash_and_beep(5, 3.4) + "-i words.srt -c:a flac" + x264_gops);
  Job both = copying("in.mkv", "copied.mp4", {.start = 3s});
  both.engine = Engine::software;
  both.outputs.push_back(job("in.mkv", "encoded.mp4").outputs[0]);
  both.outputs.push_back(copying("in.mkv", "copied.mkv").outputs[0]);
  both.outputs[2].audio.codec = AudioCodec::copy;
  const Report report = must(transcode(both));
  EXPECT_EQ(report.outputs[0].frames, 65U);
  EXPECT_EQ(report.outputs[1].frames, 50U);
  EXPECT_EQ(report.outputs[1].start, std::nullopt);
  EXPECT_THAT(flash_and_lag("copied.mp4"), testing::Pair(DoubleNear(1.0, 0.01), DoubleNear(0, 0.01)));
  EXPECT_THAT(flash_and_lag("copied.mkv"), testing::Pair(DoubleNear(1.0, 0.1), DoubleNear(0, 0.01)));
  EXPECT_THAT(flash_and_lag("encoded.mp4"), testing::Pair(DoubleNear(0.4, 0.01), DoubleNear(0, 0.01)));
  EXPECT_THAT(shell("ffmpeg -v error -i copied.mp4 -f srt -"), HasSubstr("00:00:00,100 --> 00:00:00,200"));
  EXPECT_NEAR(std::stod(streams("copied.mp4", "duration", "a")), 2.6, 0.03);
}

TEST_F(Copying, ALadderMayHaveACopiedRendition) {
  make("in.mp4", moving(4) + sine_audio + x264_gops);
  Job ladder = job("in.mp4", "out.m3u8");
  ladder.outputs[0].segment_length = 1600ms;
  ladder.outputs[0].renditions = {{.codec = Codec::copy}, {.height = 48}};
  const EffectiveOutput effective = must(plan_job(ladder)).effective.outputs[0];
  EXPECT_EQ(effective.video->codec, Codec::copy);
  EXPECT_THAT(effective.renditions, ElementsAre(testing::Field(&VideoSettings::codec, Codec::copy),
                                                testing::Field(&VideoSettings::codec, Codec::h264)));
  expect_frames(ladder, decoded("in.mp4"));

  ladder.outputs[0].path = folder / "no.m3u8";
  ladder.trim.start = 1s;
  expect_refusal(ladder, errc::unsupported_setting, "/outputs/0/renditions/0/codec");
}

TEST_F(Copying, JudgesTruncationAndDamageByTheLossPolicy) {
  make("whole.mp4", moving(4) + x264_gops + "-movflags faststart");
  const std::string whole = contents_of(folder / "whole.mp4");
  folder.write("cut.mp4", whole.substr(0, whole.size() / 2));
  Job cut = copying("cut.mp4", "out.mp4");
  expect_refusal(cut, errc::input_truncated, "/input");
  cut.allow_truncated = true;
  const Report rest = must(transcode(cut));
  EXPECT_THAT(rest.warnings, are_warnings(warning::input_truncated));
  EXPECT_EQ(decoded("out.mp4").sums.size(), rest.outputs[0].frames);

  const auto zeroed = [&](std::size_t count) {
    folder.write("damaged.mp4", std::string{whole}.replace(whole.size() / 2, count, count, '\0'));
    return copying("damaged.mp4", "damaged.mkv");
  };
  expect_refusal(zeroed(whole.size() / 4), errc::input_corrupt, "/input");
  // Three copies lose no more than one does.
  Job slight = zeroed(whole.size() / 16);
  slight.outputs.push_back(copying("", "second.mkv").outputs[0]);
  slight.outputs.push_back(copying("", "third.mkv").outputs[0]);
  const Report report = must(transcode(slight));
  EXPECT_THAT(report.warnings, are_warnings(warning::decode_errors));
  EXPECT_LT(report.outputs[0].frames, 100U);
}

TEST_F(Copying, IfPossibleCopiesOnlyWhatMeetsTheSettings) {
  make("in.mp4", moving(2) + x264_gops + "-b:v 200k");
  const VideoSettings web{.bit_depth = 8, .quality = 23, .resolution = 1080};
  for (const VideoSettings& met :
       std::vector<VideoSettings>{web,
                                  {.codec = Codec::h264, .height = 96},
                                  {.bitrate_kbps = 400, .max_bitrate_kbps = 600},
                                  {.b_frames = 3, .keyframe_interval = 20},
                                  {.max_frame_rate = 25, .profile = Profile::high}}) {
    EXPECT_EQ(choice("in.mp4", "out.mp4", met), Codec::copy);
  }
  int row = 0;
  for (const VideoSettings& unmet :
       std::vector<VideoSettings>{{.codec = Codec::hevc},
                                  {.height = 192},
                                  {.resolution = 48},
                                  {.bit_depth = 10},
                                  {.bitrate_kbps = 50},
                                  {.bitrate_kbps = 400, .rate_control = RateControl::cbr},
                                  {.quality = 23, .max_bitrate_kbps = 50},
                                  {.b_frames = 0},
                                  {.keyframe_interval = 19},
                                  {.max_frame_rate = 24},
                                  {.profile = Profile::main},
                                  {.crop = Crop{.top = 2}}}) {
    EXPECT_NE(choice("in.mp4", "out.mp4", unmet), Codec::copy) << "row " << row;
    ++row;
  }
  EXPECT_EQ(choice("in.mp4", "out.mp4", {}, {.start = 1s}), Codec::h264);
  EXPECT_EQ(choice("in.mp4", "out.webm"), Codec::vp9);

  Job copies = job("in.mp4", "out.mp4", web);
  copies.outputs[0].video.copy_if_possible = true;
  expect_frames(copies, decoded("in.mp4"));
}

TEST_F(Copying, IfPossibleSeesALateChangeOfFormat) {
  make("first.ts", moving(11, "64x48") + "-c:v libx264 -preset ultrafast");
  make("second.ts", moving(1) + x264_gops + "-output_ts_offset 11.2");
  shell("cat first.ts second.ts > both.ts");
  for (const std::string input : {"in.mp4", "in.mkv"}) {
    make(input, "-i both.ts -c copy");
    EXPECT_EQ(choice(input, "out.mp4"), Codec::h264) << input;
    EXPECT_EQ(choice(input, "out.mkv", {.b_frames = 0}), Codec::h264) << input;
    EXPECT_EQ(choice(input, "out.mkv", {.profile = Profile::baseline}), Codec::h264) << input;
  }
}

TEST_F(Copying, IfPossibleTellsABurstOfFramesFromJitter) {
  for (const std::string input : {"in.mp4", "in.mkv", "in.ts"}) {
    const auto choice_at = [&](const std::string& milliseconds) {
      make("-y " + input, moving(4) + x264_gops + "-vf \"settb=1/1000,setpts='" + milliseconds +
                              "'\" -fps_mode passthrough -enc_time_base 1/1000");
      return choice(input, "out.mkv", {.max_frame_rate = 30});
    };
    EXPECT_EQ(choice_at("N*33.6+8*mod(N,3)"), Codec::copy) << input;
    EXPECT_EQ(choice_at("N*50-33*clip(N-60,0,30)"), Codec::h264) << input;
  }
}

TEST_F(Copying, ThePlanSaysThatATrimmedCopyStartsAtAKeyframe) {
  make("in.mp4", moving() + x264_gops);
  EXPECT_EQ(must(plan_job(copying("in.mp4", "out.mp4"))).effective.outputs.at(0).video_reason, "");
  EXPECT_NE(must(plan_job(copying("in.mp4", "out.mp4", {.start = 1s}))).effective.outputs.at(0).video_reason,
            "");
}

TEST_F(Copying, IfPossibleEncodesWhatABrowserWouldNotPlay) {
  for (const std::string coding : {"-pix_fmt yuv444p", "-pix_fmt yuv420p10le", "-flags +ildct", "-qp 0",
                                   "-vf setsar=2", "-c:v mpeg4", x265_gops}) {
    make("-y in.mkv", moving(1) + coding);
    EXPECT_EQ(choice("in.mkv", "out.mp4"), Codec::h264) << coding;
    EXPECT_EQ(choice("in.mkv", "out.mkv"), Codec::copy) << coding;
  }
  make("hdr.mkv", moving(1) + hdr10 + "-pix_fmt yuv420p10le" + x265_gops);
  EXPECT_EQ(choice("hdr.mkv", "out.mp4", {.codec = Codec::hevc, .bit_depth = 10}), Codec::copy);
}

TEST_F(Copying, IfPossibleNeedsKeyframesThatSuitTheSegments) {
  make("in.mkv", moving(4) + x264_gops);
  const auto codecs = [&](std::chrono::milliseconds segment, const std::vector<VideoSettings>& renditions) {
    Job ladder = job("in.mkv", "out.m3u8", {.copy_if_possible = true});
    ladder.outputs[0].segment_length = segment;
    ladder.outputs[0].renditions = renditions;
    const JobPlan plan = must(plan_job(ladder));
    std::vector<Codec> chosen;
    std::ranges::transform(plan.effective.outputs[0].renditions, std::back_inserter(chosen),
                           &VideoSettings::codec);
    return chosen;
  };
  EXPECT_THAT(codecs(1s, {}), ElementsAre(Codec::copy));
  EXPECT_THAT(codecs(500ms, {}), ElementsAre(Codec::h264));
  EXPECT_THAT(codecs(1600ms, {{.height = 48}, {.height = 96}}), ElementsAre(Codec::h264, Codec::copy));
  EXPECT_THAT(codecs(1s, {{.height = 48}, {.height = 96}}), ElementsAre(Codec::h264, Codec::h264));
}

TEST_F(Copying, MetadataNoneLeavesOnlyWhatPlaybackNeeds) {
  folder.write("tags.txt",
               ";FFMETADATA1\ntitle=Secret\nlocation=+48.8577+002.2950/\ncreation_time=2020-01-02T03:04:05Z\n"
               "[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=500\ntitle=Secret\n");
  make("cover.jpg", moving(1) + "-frames:v 1");
  make("plain.mkv", moving(1) + sine_audio + "-i tags.txt -map_metadata 2" + x264_gops +
                        "-c:a aac -metadata:s title=Secret -metadata:s:a language=fra -metadata "
                        "timecode=01:00:00:00 -attach cover.jpg -metadata:s:t mimetype=image/jpeg");
  for (const std::string output : {"out.mp4", "out.mkv", "out.ts"}) {
    for (Job bare : {copying("plain.mkv", output), job("plain.mkv", output)}) {
      bare.outputs[0].overwrite = true;
      bare.outputs[0].metadata = MetadataPolicy::none;
      EXPECT_THAT(must(transcode(bare)).warnings, are_warnings()) << output;
      EXPECT_THAT(contents_of(folder / output), Not(HasSubstr("Secret")));
      const std::string found = shell("ffprobe -v error -show_format -show_streams -show_chapters " + output);
      EXPECT_THAT(found, Not(testing::ContainsRegex("CHAPTER|creation_time|location=[+]|01:00:00|mjpeg")));
      EXPECT_THAT(found, testing::ContainsRegex("language=fr"));
    }
  }
  must(transcode(copying("plain.mkv", "kept.mp4")));
  EXPECT_THAT(shell("ffprobe -v error -show_format -show_streams -show_chapters kept.mp4"),
              AllOf(HasSubstr("Secret"), HasSubstr("CHAPTER"), HasSubstr("01:00:00")));
}

TEST_F(Copying, MetadataNoneRemovesACamerasRecordFromTheFrames) {
  make("plain.mp4", moving(1) + x264_gops);
  make("bare.h264", "-i plain.mp4 -c copy");
  std::string stream = contents_of(folder / "bare.h264");
  const std::string start_code{"\0\0\1", 3};
  stream.insert(stream.find(start_code + '\x65'),
                start_code + "\x06\x05\x14\x17\xee\x8c\x60\xf8\x4d\x11\xd9\x8c\xd6\x08" + '\0' +
                    "\x20\x0c\x9a\x66MDPM\x80");
  folder.write("in.h264", stream);
  Job copy = copying("in.h264", "out.mp4");
  must(transcode(copy));
  EXPECT_THAT(contents_of(folder / "out.mp4"), HasSubstr("MDPM"));
  copy.outputs[0].metadata = MetadataPolicy::none;
  expect_frames(copy, decoded("plain.mp4"));
  EXPECT_THAT(contents_of(folder / "out.mp4"), Not(HasSubstr("MDPM")));
}

}  // namespace
}  // namespace tidepool::test
