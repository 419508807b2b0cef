// A trim that seeks reads little of its input, and makes exactly what reading through makes.

#include <fstream>

#include <fmt/format.h>

#include "service/pipeline/input/details.h"
#include "tests/pipeline/drawing_clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using Milliseconds = std::chrono::milliseconds;

class Seeking : public DrawingClips {
 protected:
  static constexpr const char* x264 = " -c:v libx264 -preset superfast -g 25 -bf 2 -sc_threshold 0 ";

  void SetUp() override {
    if (bytes_read() == 0) {
      GTEST_SKIP() << "the kernel does not count the bytes that a process reads";
    }
  }

  static std::uint64_t bytes_read() {
    std::string name;
    std::uint64_t count = 0;
    std::ifstream{"/proc/self/io"} >> name >> count;
    return count;
  }

  /// Makes a clip in which no two frames and no two sounds are alike.
  void make_part(const std::string& name, const std::string& coding, int seconds = 12) const {
    make(name, fmt::format("-y -f lavfi -i testsrc2=size=160x96:duration={0} -f lavfi -i "
                           "'aevalsrc=sin(300*t*t)/2:sample_rate=48000:duration={0}' {1}",
                           seconds, coding));
  }

  /// Repeats `part.mp4` for about `seconds`.
  void make_long(const std::string& name, int seconds, const std::string& options = "") const {
    if (!std::filesystem::exists(folder / "part.mp4")) {
      make_part("part.mp4", x264);
    }
    make(name, fmt::format("-y -stream_loop -1 -i part.mp4 -t {} -c copy {}", seconds, options));
  }

  /// Joins recordings, each given by its first timestamp and its length in seconds.
  void join(const std::string& name, const std::vector<std::pair<int, int>>& parts) const {
    for (const auto& [start, seconds] : parts) {
      const std::string piece = fmt::format("{}-{}.ts", start, seconds);
      if (!std::filesystem::exists(folder / piece)) {
        make_long(piece, seconds, fmt::format("-output_ts_offset {}", start));
      }
      shell(fmt::format("cat {} >> {}", piece, name));
    }
  }

  [[nodiscard]] Job trim(const std::string& input, Milliseconds start, const std::string& output = "out.mkv",
                         const VideoSettings& video = {.threads = 1}) const {
    Job made = job(input, output, video);
    if (!output.ends_with(".mkv") || video.codec == Codec::copy) {
      made.outputs[0].video = {.codec = video.codec};
    }
    made.outputs[0].overwrite = true;
    made.trim = {start, start + 2s};
    return made;
  }

  struct Outcome {
    /// The warnings, and the time and checksum of each packet.
    std::string content;
    std::uint64_t frames = 0;
    std::uint64_t bytes_read = 0;
  };

  [[nodiscard]] Outcome outcome_of(const JobPlan& plan) const {
    const std::uint64_t before = bytes_read();
    const Report report = must(run_job(plan));
    Outcome outcome{"", report.outputs.at(0).frames, bytes_read() - before};
    for (const Warning& warning : report.warnings) {
      outcome.content += warning.code + '\n';
    }
    outcome.content += shell("ffmpeg -nostdin -v error -copyts -i " + plan.job.outputs[0].path.string() +
                             " -map 0 -c copy -f framecrc -");
    return outcome;
  }

  /// Runs the job, and again as if its input could not be sought. Returns the first outcome, and the share of
  /// the second's bytes that it read.
  [[nodiscard]] std::pair<Outcome, double> compare(const Job& asked) const {
    JobPlan plan = must(plan_job(asked));
    const Outcome sought = outcome_of(plan);
    pipeline::InputDetails details = *plan.input.details;
    details.seekable = false;
    plan.input.details = std::make_shared<const pipeline::InputDetails>(std::move(details));
    const Outcome read_through = outcome_of(plan);
    EXPECT_EQ(sought.content, read_through.content);
    return {sought, static_cast<double>(sought.bytes_read) / static_cast<double>(read_through.bytes_read)};
  }

  /// Returns the warnings and the packets.
  std::string expect_seek(const Job& asked, std::optional<std::uint64_t> frames = 50,
                          double most_read = 0.4) const {
    SCOPED_TRACE(
        fmt::format("{} from {} ms", asked.input.filename().string(), asked.trim.start.value_or(0ns) / 1ms));
    const auto [outcome, share] = compare(asked);
    EXPECT_EQ(outcome.frames, frames.value_or(outcome.frames));
    EXPECT_THAT(outcome.content, testing::HasSubstr("\n0, "));
    EXPECT_LT(share, most_read);
    return outcome.content;
  }

  /// The muxer puts H.264's parameter sets before each keyframe. This turns all but the first into filler.
  void remove_repeated_parameter_sets(const std::string& name) const {
    std::string bytes = contents_of(folder / name);
    int removed = 0;
    for (const std::string& start : {std::string{"\0\0\0\1\x67", 5}, std::string{"\0\0\0\1\x68", 5}}) {
      for (std::size_t at = bytes.find(start, 4000); at != std::string::npos; at = bytes.find(start, at)) {
        bytes[at + 4] = '\x0c';
        ++removed;
      }
    }
    EXPECT_GT(removed, 300);
    folder.write(name, bytes);
  }

  /// Overwrites `packets` transport packets with zeros, from a fraction of the file on.
  void damage(const std::string& name, double at, int packets) const {
    const auto first =
        static_cast<int>(static_cast<double>(std::filesystem::file_size(folder / name)) * at / 188);
    shell(fmt::format("dd if=/dev/zero of={} bs=188 seek={} count={} conv=notrunc status=none", name, first,
                      packets));
  }
};

TEST_F(Seeking, TheWholeJobReadsLittleOfALongStreamAndFindsTheRightMoment) {
  make_long("before.ts", 1500, "-muxrate 400k");
  make("moment.ts",
       flash_and_beep(4, 2) + x264 + "-vf scale=160:96,setsar=1 -c:a aac -output_ts_offset 1501");
  shell("cat before.ts moment.ts > in.ts");
  const std::uint64_t before = bytes_read();
  EXPECT_EQ(must(transcode(trim("in.ts", 1502s))).outputs.at(0).frames, 50U);
  EXPECT_LT(bytes_read() - before, std::filesystem::file_size(folder / "in.ts") / 5);
  const auto [flash, lag] = flash_and_lag("out.mkv");
  EXPECT_NEAR(flash, 0.96, 0.06);
  EXPECT_NEAR(lag, 0, 0.03);
}

TEST_F(Seeking, AcrossAndIntoTheWrapOfTheClock) {
  // The 33 bits run out after 95443.7 s.
  make_long("in.ts", 300, "-output_ts_offset 95243");
  expect_seek(trim("in.ts", 198'500ms));
  expect_seek(trim("in.ts", 281'300ms));
}

TEST_F(Seeking, WithOpenGopsAndLongGops) {
  make_part("part.mp4", std::string{x264} + "-x264-params open-gop=1");
  make_long("open.ts", 300);
  expect_seek(trim("open.ts", 281'900ms));
  make_part("part.mp4", "-c:v libx265 -preset ultrafast -x265-params log-level=error:keyint=30:open-gop=1",
            6);
  make_long("hevc.ts", 300);
  expect_seek(trim("hevc.ts", 278'500ms));
  // The first seek lands after the keyframe.
  make_part("part.mp4", std::string{x264} + "-g 1000", 36);
  make_long("long.ts", 600);
  expect_seek(trim("long.ts", 570s));
}

TEST_F(Seeking, WithoutAFirstKeyframe) {
  make_long("whole.m2ts", 300, "-mpegts_m2ts_mode 1");
  shell("tail -c +20001 whole.m2ts > cut.m2ts");
  expect_seek(trim("cut.m2ts", 280s));
}

TEST_F(Seeking, FollowsTheClockOfItsOwnProgram) {
  make_long("one.ts", 300);
  make("small.mp4", "-i part.mp4 -s 64x48 -preset ultrafast -an");
  make("in.ts",
       "-stream_loop -1 -i small.mp4 -itsoffset 7 -i one.ts -t 300 -map 0 -map 1 -c copy -program st=0 "
       "-program st=1:st=2");
  expect_seek(trim("in.ts", 280s));
}

TEST_F(Seeking, WithAudioStoredFarFromItsVideo) {
  make_long("plain.ts", 400, "-output_ts_offset 100");
  for (const int ahead : {20, -8}) {
    const std::string bytes = contents_of(folder / "plain.ts");
    const std::size_t distance = bytes.size() / 188 / 400 * std::abs(ahead);
    std::multimap<std::size_t, std::string_view> packets;
    for (std::size_t index = 0; index < bytes.size() / 188; ++index) {
      const std::string_view packet = std::string_view{bytes}.substr(index * 188, 188);
      const std::uint64_t pid = pipeline::big_endian(packet.substr(1, 2)) & 0x1fffU;
      packets.emplace(index + (pid == (ahead > 0 ? 0x100 : 0x101) ? distance : 0), packet);
    }
    std::string moved;
    for (const auto& [place, packet] : packets) {
      moved += packet;
    }
    folder.write("in.ts", moved);
    expect_seek(trim("in.ts", 370s));
  }
}

TEST_F(Seeking, ReadsThroughIfOnlyTheAudioClockJumps) {
  make_long("in.ts", 300);
  std::string bytes = contents_of(folder / "in.ts");
  // This moves the audio of the second half back by 47 s, by taking one from the second byte of each PTS.
  const std::string audio_pes{"\0\0\1\xc0", 4};
  for (std::size_t at = bytes.find(audio_pes, bytes.size() / 2); at != std::string::npos;
       at = bytes.find(audio_pes, at + 1)) {
    --bytes[at + 10];
  }
  folder.write("in.ts", bytes);
  EXPECT_THAT(expect_seek(trim("in.ts", 278s), 50, 2), testing::HasSubstr("\n1, "));
}

TEST_F(Seeking, WithABitrateThatVariesWidely) {
  make_part(
      "part.mp4",
      std::string{x264} + "-vf \"drawbox=t=fill:enable='lt(t,25)',noise=alls=40:allf=t:enable='gt(t,32)'\"",
      37);
  make_long("in.ts", 400);
  expect_seek(trim("in.ts", 356s));
}

TEST_F(Seeking, ReadsThroughOnlyWhereTheClockJumps) {
  using Parts = std::vector<std::pair<int, int>>;
  const std::map<std::string, Parts> joins{
      {"afresh.ts", {{0, 150}, {0, 100}, {0, 150}}},
      {"forward.ts", {{0, 200}, {5000, 200}}},
      {"just-forward.ts", {{0, 200}, {211, 200}}},
      {"just-back.ts", {{0, 200}, {198, 200}}},
      {"pause.ts", {{0, 200}, {206, 200}}},
      // The first clock goes on after three seconds of another.
      {"insert.ts", {{0, 200}, {7000, 3}, {200, 200}}},
      // libavformat takes the second part for wrapped until it comes within a minute of the first timestamp.
      {"lower.ts", {{200, 100}, {0, 300}}},
  };
  for (const auto& [name, parts] : joins) {
    join(name, parts);
    expect_seek(trim(name, 380'500ms));
  }
  expect_seek(trim("afresh.ts", 249s), std::nullopt);
  expect_seek(trim("forward.ts", 203s));
}

TEST_F(Seeking, FollowsTracksThatMoveToOtherPids) {
  make_long("1.ts", 200);
  make_long("2.ts", 200, "-output_ts_offset 200.1 -mpegts_start_pid 0x300 -mpegts_pmt_start_pid 0x1200");
  shell("cat 1.ts 2.ts > in.ts");
  expect_seek(trim("in.ts", 378s));
}

TEST_F(Seeking, ReadsThroughWhereNewParameterSetsAreNotRepeated) {
  make_long("1.ts", 100);
  make_part("part.mp4", std::string{x264} + "-coder cavlc");
  make_long("whole.ts", 200, "-output_ts_offset 100.1");
  shell("cp whole.ts 2.ts");
  remove_repeated_parameter_sets("2.ts");
  shell("cat 1.ts 2.ts > in.ts && cat 1.ts whole.ts > repeated.ts");
  EXPECT_EQ(compare(trim("in.ts", 280s)).first.content, expect_seek(trim("repeated.ts", 280s), std::nullopt));
}

TEST_F(Seeking, CopiesFromTheKeyframeAtAJoinWhoseFramesOverlap) {
  make_part("whole.ts", "-r 10 -c:v libx264 -preset ultrafast -bf 2 -g 40 -c:a mp2", 103);
  make("cut.ts", "-i whole.ts -t 100 -c copy");
  shell("cat cut.ts whole.ts > in.ts");
  EXPECT_GT(compare(trim("in.ts", 102s, "out.mkv", {.codec = Codec::copy})).first.frames, 20U);
}

TEST_F(Seeking, RefusesToCopyAudioWhoseCodecHasChanged) {
  make_long("1.ts", 100);
  make_part("part.mp4", std::string{x264} + "-c:a ac3");
  make_long("2.ts", 200, "-output_ts_offset 100.1");
  shell("cat 1.ts 2.ts > in.ts");
  Job asked = trim("in.ts", 280s);
  expect_seek(asked);
  asked.outputs[0].audio.codec = AudioCodec::copy;
  EXPECT_EQ(refusal(transcode(asked)), "unsupported_setting /outputs/0/audio/codec");
}

TEST_F(Seeking, ReportsOnlyTheDamageWithinTheTrim) {
  make_long("in.ts", 400);
  // This takes 20 s, which is not a jump because the damage explains it.
  damage("in.ts", 0.3, static_cast<int>(std::filesystem::file_size(folder / "in.ts") / 188 / 20));
  EXPECT_THAT(expect_seek(trim("in.ts", 359s)), testing::StartsWith("#"));
  damage("in.ts", 0.9, 30);
  Job asked = trim("in.ts", 358s);
  asked.trim.end = 362s;
  asked.allow_damaged = true;
  EXPECT_THAT(expect_seek(asked, std::nullopt), testing::StartsWith(warning::decode_errors));
}

TEST_F(Seeking, RefusesATrimBeyondTheEnd) {
  make_long("in.ts", 300);
  EXPECT_EQ(refusal(transcode(trim("in.ts", 400s))), "invalid_job /trim");
  expect_seek(trim("in.ts", 299s), std::nullopt);
}

TEST_F(Seeking, ForCopiesPostersAndLoudness) {
  make_long("in.ts", 300);
  Job copy = trim("in.ts", 280'500ms, "out.mkv", {.codec = Codec::copy});
  copy.outputs[0].audio.codec = AudioCodec::copy;
  EXPECT_THAT(expect_seek(copy, std::nullopt), testing::StartsWith(warning::trim_moved));

  Job poster = trim("in.ts", 0s, "out.png");
  poster.trim = {};
  poster.outputs[0].images = Images{.at = 280'500ms};
  expect_seek(poster, 1);

  Job levelled = trim("in.ts", 280'500ms, "out.flac");
  levelled.outputs[0].audio.loudness_lufs = -20;
  expect_seek(levelled, std::nullopt);
}

TEST_F(Seeking, InOtherContainersOfVideo) {
  const std::map<std::string, std::string> codings{
      {"mpg", "-c:v mpeg1video -bf 2 -c:a mp2"},
      {"vob", "-c:v mpeg2video -bf 2 -c:a ac3"},
      {"avi", "-c:v mpeg4 -bf 2 -c:a libmp3lame"},
      {"mxf", "-c:v mpeg2video -bf 2 -c:a pcm_s16le"},
      {"wmv", "-c:v wmv2 -c:a wmav2"},
      {"nut", "-c:v mpeg4 -bf 2 -c:a mp2"},
      {"y4m", "-an"},
  };
  for (const auto& [extension, coding] : codings) {
    make("in." + extension,
         "-f lavfi -i testsrc2=size=64x48:duration=120 -f lavfi -i "
         "sine=sample_rate=48000:beep_factor=3:duration=120 -q:v 2 " +
             coding);
    expect_seek(trim("in." + extension, 115'300ms));
  }
}

TEST_F(Seeking, InAudioFiles) {
  for (const std::string extension : {"wav", "w64", "aiff", "caf", "au", "flac", "ts"}) {
    make("in." + extension, "-f lavfi -i anoisesrc=sample_rate=11025:duration=200");
    // Resampling shows whether decoding starts at the same sample.
    expect_seek(trim("in." + extension, 190'300ms, "out.opus"), std::nullopt);
  }
}

TEST_F(Seeking, KeepsATextSubtitleThatStartedLongBefore) {
  make_long("plain.mkv", 400);
  folder.write("long.srt",
               "1\n00:00:01,000 --> 00:00:02,000\nEarly\n\n2\n00:05:40,000 --> 00:06:21,000\nLasting\n\n"
               "3\n00:06:00,000 --> 00:06:01,000\nBrief\n\n4\n00:06:21,200 --> 00:06:21,600\nWithin\n");
  make("in.mkv", "-y -i plain.mkv -i long.srt -c copy");
  make("in.mp4", "-i plain.mkv -i long.srt -c copy -c:s mov_text");
  expect_seek(trim("in.mkv", 380s));
  EXPECT_THAT(shell("ffmpeg -nostdin -v error -i out.mkv -f srt -"),
              testing::ContainsRegex("Lasting.*Within"));
  expect_seek(trim("in.mp4", 380s));
  Job burned = trim("in.mkv", 380s);
  burned.outputs[0].video.burn_subtitles = {.track = 0};
  expect_seek(burned);
}

TEST_F(Seeking, KeepsTheBitmapSubtitlesOfABroadcast) {
  make_long("plain.mkv", 1200);
  write_pgs("box.sup", 160, 96, 20, 60, 100, 20);
  make("early.mkv", "-copyts -i plain.mkv -i box.sup -map 0 -map 1 -c copy -t 20");
  make("late.mkv", "-copyts -i plain.mkv -itsoffset 1130 -i box.sup -map 0 -map 1 -c copy");
  make("1.ts", "-fix_sub_duration -i early.mkv -map 0 -c copy -c:s dvbsub");
  make(
      "2.ts",
      "-fix_sub_duration -canvas_size 160x96 -i late.mkv -map 0 -c copy -c:s dvbsub -max_interleave_delta 0");
  shell("cat 1.ts 2.ts > in.ts");
  EXPECT_THAT(expect_seek(trim("in.ts", 1150s)), testing::HasSubstr("\n2, "));
  // The subtitle is on screen when this trim starts.
  Job burned = trim("in.ts", 1'150'900ms);
  const std::string plain = outcome_of(must(plan_job(burned))).content;
  burned.outputs[0].video.burn_subtitles = {.track = 0};
  const auto first_frame = [](const std::string& packets) {
    return packets.substr(packets.find("\n0, "), 60);
  };
  EXPECT_NE(first_frame(expect_seek(burned)), first_frame(plain));
}

TEST_F(Seeking, BurnsInABitmapThatHasBeenOnScreenForMinutes) {
  make_long("plain.mkv", 400);
  write_pgs("box.sup", 160, 96, 20, 60, 100, 20);
  // Without its last two segments, nothing clears the bitmap.
  shell("truncate -s -37 box.sup");
  make("in.m2ts", "-copyts -i plain.mkv -i box.sup -map 0:v -map 1 -c copy");
  Job asked = trim("in.m2ts", 380s);
  asked.outputs[0].subtitles = false;
  const std::string plain = outcome_of(must(plan_job(asked))).content;
  asked.outputs[0].video.burn_subtitles = {.track = 0};
  const Outcome burned = compare(asked).first;
  EXPECT_EQ(burned.frames, 50U);
  EXPECT_NE(burned.content, plain);
}

}  // namespace
}  // namespace tidepool::test
