// A job never succeeds without a warning if part of its input is missing.
#include <random>

#include "tests/pipeline/clips.h"
#include "tests/pipeline/mp4_editor.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::AnyOf;
using testing::ContainsRegex;
using testing::HasSubstr;

class Damage : public Clips {
 protected:
  /// Twelve seconds at a steady bitrate, so that a fraction of the bytes is the same fraction of the time.
  static constexpr const char* video = " -f lavfi -i testsrc2=duration=12:size=128x96 ";
  static constexpr const char* audio = " -f lavfi -i anoisesrc=duration=12:r=48000:a=0.2:seed=1 ";
  static constexpr const char* h264 = " -c:v libx264 -preset ultrafast -threads 1 -g 5 ";

  enum class Filling { zeros, noise };

  /// Copies `name` to `damaged`, and overwrites the bytes between two fractions of its size.
  void overwrite(const std::string& name, double from, double to, Filling filling = Filling::zeros) const {
    std::string bytes = contents_of(folder / name);
    const auto at = [&](double share) {
      return bytes.begin() + static_cast<std::ptrdiff_t>(static_cast<double>(bytes.size()) * share);
    };
    // NOLINTNEXTLINE(bugprone-random-generator-seed): every run is to damage the same way.
    std::minstd_rand random{1};
    std::generate(at(from), at(to),
                  [&] { return static_cast<char>(filling == Filling::zeros ? 0 : random() >> 8U); });
    folder.write("damaged", bytes);
  }

  [[nodiscard]] Job job_for(const std::string& input, bool has_video = true) const {
    const Job audio_only{.input = folder / input, .outputs = {{folder / "out.m4a"}}};
    Job made = has_video ? job(input, "out.mp4") : audio_only;
    made.outputs[0].overwrite = true;
    return made;
  }

  [[nodiscard]] std::string code_for(const std::string& input, bool has_video = true) const {
    return error_of(transcode(job_for(input, has_video))).code;
  }
};

struct FormatCase {
  const char* name;
  bool has_video;
  const char* arguments;
};

class DamagedFormat : public Damage, public testing::WithParamInterface<FormatCase> {};

TEST_P(DamagedFormat, FailsWhenAThirdIsLostAndWarnsWhenAFewFramesAre) {
  const auto [name, has_video, arguments] = GetParam();
  const bool has_audio = std::string_view{arguments}.find("-an") == std::string_view::npos;
  make("in", std::string{has_video ? video : ""} + (has_audio ? audio : "") + arguments);
  EXPECT_THAT(must(transcode(job_for("in", has_video))).warnings, are_warnings());

  for (const Filling filling : {Filling::zeros, Filling::noise}) {
    overwrite("in", 0.35, 0.7, filling);
    EXPECT_EQ(code_for("damaged", has_video), "input_corrupt")
        << (filling == Filling::zeros ? "zeros" : "noise");
  }
  overwrite("in", 0.65, 1);
  EXPECT_THAT(code_for("damaged", has_video), AnyOf("input_corrupt", "input_truncated"));

  overwrite("in", 0.5, 0.525);
  std::vector<Warning> warnings = must(transcode(job_for("damaged", has_video))).warnings;
  // FFmpeg 9 can mistake a damaged FLV tag for the start of another track.
  std::erase_if(warnings, [flv = std::string_view{GetParam().name} == "Flv"](const Warning& found) {
    return flv && found.code == warning::track_dropped;
  });
  EXPECT_THAT(warnings, are_warnings("decode_errors"));
}

INSTANTIATE_TEST_SUITE_P(
    Ordinary, DamagedFormat,
    testing::Values(
        FormatCase{"Mp4", true, "-preset ultrafast -threads 1 -g 5 -movflags faststart -f mp4"},
        FormatCase{"Fragments", true,
                   "-preset ultrafast -threads 1 -g 5 -movflags "
                   "frag_keyframe+empty_moov+global_sidx+default_base_moof -g 3 -f mp4"},
        FormatCase{"Matroska", true,
                   "-preset ultrafast -threads 1 -g 5 -c:a ac3 -cluster_time_limit 200 -f matroska"},
        FormatCase{"LiveWebm", true,
                   "-c:v libvpx -deadline realtime -cpu-used 8 -g 5 -live 1 -cluster_time_limit 200 -f webm"},
        FormatCase{"Transport", true, "-c:v libx264 -preset ultrafast -threads 1 -g 5 -c:a aac -f mpegts"},
        FormatCase{"Program", true, "-q 4 -bf 2 -g 6 -f vob"},
        FormatCase{"Avi", true, "-c:v mpeg4 -q 4 -bf 2 -g 6 -f avi"},
        FormatCase{"Flv", true, "-c:v libx264 -preset ultrafast -threads 1 -g 5 -c:a aac -f flv"},
        FormatCase{"Asf", true, "-q:v 2 -f asf"}, FormatCase{"Mxf", true, "-q:v 4 -f mxf"},
        FormatCase{"AnnexB", true, "-an -preset ultrafast -threads 1 -g 5 -f h264"},
        FormatCase{"Ogg", false, "-c:a libopus -page_duration 100000 -f ogg"},
        FormatCase{"Adts", false, "-b:a 192k -aac_coder fast -f adts"},
        FormatCase{"Mp3", false, "-b:a 192k -f mp3"}),
    [](const auto& kind) { return std::string{kind.param.name}; });

TEST_F(Damage, IsReportedWithItsTimeAndCanBeAllowedOrTrimmedAway) {
  make("in.mp4", std::string{video} + h264 + "-movflags faststart");
  overwrite("in.mp4", 0.4, 0.7);
  Job damaged = job_for("damaged");
  damaged.allow_truncated = true;
  const Error error = error_of(transcode(damaged));
  EXPECT_EQ(error.code, "input_corrupt");
  EXPECT_THAT(error.message, ContainsRegex("^[^0-9]*3\\... s.* 4\\... s.* 8\\... s.*allow_damaged"));
  EXPECT_FALSE(fs::exists(folder / "out.mp4"));

  damaged.allow_damaged = true;
  const Report report = must(transcode(damaged));
  ASSERT_THAT(report.warnings, are_warnings("decode_errors"));
  EXPECT_THAT(report.warnings[0].message, ContainsRegex("^[^0-9]*3\\... s"));
  EXPECT_NEAR(report.outputs.at(0).frames, 210, 10);
  EXPECT_NEAR(times("out.mp4").back(), 11.96, 0.001);

  for (const Trim& trim : {Trim{.end = 4s}, Trim{.start = 9s}}) {
    Job part = job_for("damaged");
    part.trim = trim;
    EXPECT_THAT(must(transcode(part)).warnings, are_warnings());
  }
}

TEST_F(Damage, AHoleThatTheDemuxerReadsPastIsCountedOnce) {
  // The MP4 has so few fragments that the header parser walks all of them, and stops at the hole.
  for (const char* arguments : {"-preset ultrafast -threads 1 -g 6 -movflags "
                                "frag_keyframe+empty_moov+global_sidx+default_base_moof -f mp4",
                                "-q:v 4 -f mxf"}) {
    make("-y in", std::string{video} + audio + arguments);
    overwrite("in", 0.35, 0.7);
    const Error error = error_of(transcode(job_for("damaged")));
    EXPECT_EQ(error.code, "input_corrupt") << arguments;
    EXPECT_THAT(error.message, ContainsRegex("^[^0-9]*[34]\\... s")) << arguments;
  }
}

TEST_F(Damage, ALongFileMayLoseAtMostTwoSeconds) {
  make("in.mkv", std::string{" -f lavfi -i testsrc2=duration=300:size=64x48:rate=5 "} + h264 + "-g 1");
  const std::string whole = contents_of(folder / "in.mkv");
  folder.write("cut.mkv", whole.substr(0, whole.size() / 100 * 97));
  EXPECT_EQ(code_for("cut.mkv"), "input_truncated");
  // Losses are added up, however far apart they are.
  make("in.mp4", "-i in.mkv -c copy -movflags faststart");
  overwrite("in.mp4", 0.3, 0.304);
  EXPECT_THAT(must(transcode(job_for("damaged"))).warnings, are_warnings("decode_errors"));
  overwrite("damaged", 0.8, 0.804);
  EXPECT_EQ(code_for("damaged"), "input_corrupt");
}

TEST_F(Damage, ReadingContinuesAfterLongDamageInATransportStream) {
  make("in.ts", std::string{video} + h264);
  const std::string whole = contents_of(folder / "in.ts");
  const std::size_t half = whole.size() / 376 * 188;
  folder.write("holed.ts", whole.substr(0, half) + std::string(188UL * 390'000, '\0') + whole.substr(half));
  Job holed = job_for("holed.ts");
  holed.allow_damaged = true;
  EXPECT_GE(must(transcode(holed)).outputs.at(0).frames, 295U);
}

TEST_F(Damage, DamagedMp4TablesAreNotMistakenForTheEnd) {
  make("in.mp4", std::string{video} + audio + h264);
  for (const char* table : {"stco", "stsz"}) {
    Mp4Editor file{folder / "in.mp4"};
    file.set(file.find(table) + 20 + 4UL * 100, 0x7000'0000);
    folder.write("damaged", file.bytes);
    EXPECT_EQ(code_for("damaged"), "input_corrupt") << table;
  }
  Mp4Editor file{folder / "in.mp4"};
  file.set(file.find("stsz") + 16, 0x0800'0000);
  folder.write("damaged", file.bytes);
  const Error error = error_of(probe(folder / "damaged"));
  EXPECT_EQ(error.code, "input_corrupt");
  EXPECT_THAT(error.message, HasSubstr(std::to_string(0x0800'0000))) << "the impossible sample count";
}

TEST_F(Damage, FramesThatTheDecoderDropsSilentlyAreLost) {
  make("in.mkv", std::string{video} + h264);
  // The noise filter corrupts these packets after their first few bytes.
  make("noisy.mkv", R"(-i in.mkv -c copy -bsf:v 'noise=amount=between(n\,100\,200)')");
  EXPECT_EQ(code_for("noisy.mkv"), "input_corrupt");
}

TEST_F(Damage, TheOnlyAudioMustBeDecodable) {
  make("in.mkv", std::string{video} + audio + h264 + "-c:a aac");
  make("mute.mkv", "-i in.mkv -c copy -bsf:a noise=amount=1");
  Job mute = job_for("mute.mkv");
  EXPECT_EQ(error_of(transcode(mute)).code, "input_corrupt");
  mute.outputs[0].audio.codec = AudioCodec::none;
  EXPECT_EQ(must(transcode(mute)).outputs.at(0).frames, 300U);
}

TEST_F(Damage, GapsJumpsAndALateFirstKeyframeAreNotLosses) {
  make("gap.mkv",
       std::string{video} + audio + h264 +
           R"(-vf "select='not(between(t,3,9))'" -af "aselect='not(between(t,3,9))'" -fps_mode vfr)");
  make("a.ts", picture() + sine_audio + h264);
  make("b.ts", picture() + sine_audio + h264 + "-output_ts_offset 500");
  make("long_groups.ts", std::string{video} + h264 + "-g 125");
  shell("cat a.ts b.ts a.ts > jumps.ts && tail -c +18801 long_groups.ts > late.ts");
  make("brief.mpg", picture() + "-t 0.6");
  make("tagged.mp4", picture() + sine_audio + h264);
  folder.write("tagged.mp4", contents_of(folder / "tagged.mp4") + "TAGHoliday film" + std::string(113, '\0'));
  shell("ffmpeg -v error" + picture() + "-f avi - > piped.avi");
  for (const auto& [name, frames] : {std::pair{"gap.mkv", 149U},
                                     {"jumps.ts", 150U},
                                     {"late.ts", 175U},
                                     {"brief.mpg", 15U},
                                     {"tagged.mp4", 50U},
                                     {"piped.avi", 50U}}) {
    const Report report = must(transcode(job_for(name)));
    EXPECT_THAT(report.warnings, are_warnings()) << name;
    EXPECT_EQ(report.outputs.at(0).frames, frames) << name;
  }
}

TEST_F(Damage, ACaptureMayBeginBeforeAnOpenGop) {
  for (const char* coding : {"-c:v libx265 -preset ultrafast -x265-params log-level=none",
                             "-c:v libx264 -preset veryfast -x264-params open-gop=1",
                             "-c:v libx264 -preset veryfast -x264-params intra-refresh=1", "-bf 2 -q 4"}) {
    make("-y whole.ts", std::string{video} + coding + " -g 20 -t 4");
    shell("tail -c +9401 whole.ts > late.ts");
    EXPECT_THAT(must(transcode(job_for("late.ts"))).warnings, are_warnings()) << coding;
    const std::vector<double> shown = times("out.mp4");
    EXPECT_NEAR(shown.back() - shown.front(), 0.04 * static_cast<double>(shown.size() - 1), 0.001) << coding;
  }
}

TEST_F(Damage, AStreamCopiedCutMayBeginAnywhere) {
  for (const char* coding : {"-c:v libx265 -preset ultrafast -x265-params log-level=none",
                             "-preset veryfast -x264-params intra-refresh=1"}) {
    make("-y whole.mp4", std::string{video} + coding + " -g 20 -t 4");
    make("-y cut.mkv", "-i whole.mp4 -ss 1.3 -c copy -copyinkf");
    EXPECT_THAT(must(transcode(job_for("cut.mkv"))).warnings, are_warnings()) << coding;
  }
}

TEST_F(Damage, AScrambledPartOfABroadcastIsLost) {
  make("in.ts", std::string{video} + audio + h264);
  for (const std::size_t tenths : {7, 10}) {
    std::string bytes = contents_of(folder / "in.ts");
    for (std::size_t at = bytes.size() / 188 / 3 * 188; at < bytes.size() / 10 * tenths; at += 188) {
      if ((bytes[at + 1] & 0x1f) == 1) {
        bytes[at + 3] = static_cast<char>(bytes[at + 3] | 0x80);
        bytes.replace(at + 4, 184, 184, 'x');
      }
    }
    folder.write("scrambled.ts", bytes);
    EXPECT_EQ(code_for("scrambled.ts"), "input_corrupt") << tenths;
  }
}

TEST_F(Damage, ARemovedRangeIsALossAsLongAsItsGap) {
  for (const auto& [unit, arguments] :
       {std::pair<std::string, const char*>{{"\0\0\1\xba", 4}, "-q 4 -bf 2 -f vob"},
        {"OggS", "-c:v libtheora -q:v 6 -c:a libvorbis -f ogg"},
        {"OggS", "-vn -c:a libopus -f ogg"},
        {"", "-c:v flv -q:v 4 -c:a aac -flvflags no_duration_filesize -f flv"}}) {
    make("-y in", std::string{video} + audio + arguments);
    const bool has_video = !std::string_view{arguments}.starts_with("-vn");
    const std::string whole = contents_of(folder / "in");
    // One cut falls between whole packs or pages, and the other within them.
    for (const std::size_t into_unit : {0, 100}) {
      folder.write("cut", whole.substr(0, whole.find(unit, whole.size() / 3) + 3 * into_unit) +
                              whole.substr(whole.find(unit, whole.size() / 3 * 2) + into_unit));
      const Error error = error_of(transcode(job_for("cut", has_video)));
      EXPECT_EQ(error.code, "input_corrupt") << arguments << ", " << into_unit;
      EXPECT_THAT(error.message, ContainsRegex("^[^0-9]*[3-6]\\... s")) << arguments << ", " << into_unit;
    }
  }
}

TEST_F(Damage, NoiseAtTheEndOfARawStreamIsALossWithoutADecodingError) {
  for (const char* coding :
       {"-preset ultrafast -threads 1 -g 5 -f h264",
        "-c:v libx265 -preset ultrafast -x265-params log-level=none -b:v 400k -f hevc"}) {
    make("-y in", std::string{video} + coding);
    // The noise follows a complete frame, which decodes without an error.
    const std::string whole = contents_of(folder / "in");
    folder.write("padded", whole + whole);
    overwrite("padded", 0.5, 1, Filling::noise);
    const Error error = error_of(transcode(job_for("damaged")));
    EXPECT_EQ(error.code, "input_corrupt") << coding;
    EXPECT_THAT(error.message, ContainsRegex("[0-9]{4} bytes")) << coding;
  }
}

TEST_F(Damage, NoiseThatTheAsfDemuxerSkipsIsALoss) {
  make("in.asf", std::string{video} + audio + "-q:v 2");
  for (const double from : {0.3, 0.4, 0.5, 0.6}) {
    overwrite("in.asf", from, from + 0.025, Filling::noise);
    EXPECT_THAT(must(transcode(job_for("damaged"))).warnings, are_warnings("decode_errors")) << from;
  }
}

TEST_F(Damage, APauseInAnIntactStreamIsNotADropout) {
  for (const char* arguments : {"-q 4 -bf 2 -f vob", "-c:v libtheora -c:a libvorbis -f ogg", "-q 4 -f mpegts",
                                "-c:v flv -c:a aac -f flv"}) {
    for (const std::string pictures : {"1", "not(between(t,3.3,7.3))"}) {
      make("-y in", std::string{video} + audio + "-vf \"select='" + pictures +
                        R"('" -af "aselect='not(between(t,3.3,7.3))'" -fps_mode vfr )" + arguments);
      EXPECT_THAT(must(transcode(job_for("in"))).warnings, are_warnings()) << arguments << ", " << pictures;
    }
  }
}

TEST_F(Damage, AnAudioOnlyDropoutInABroadcastIsALoss) {
  make("in.ts", std::string{video} + audio + h264 + "-c:a aac -pes_payload_size 1200");
  const std::string whole = contents_of(folder / "in.ts");
  // Whole PES packets are dropped, so only the continuity counter shows the loss.
  std::string kept;
  bool dropping = false;
  int dropped = 0;
  for (std::size_t at = 0; at < whole.size(); at += 188) {
    const bool is_audio = (whole[at + 1] & 0x1f) == 1 && whole[at + 2] == 1;
    if (is_audio && (whole[at + 1] & 0x40) != 0) {
      dropping = at > whole.size() / 3 && (at < whole.size() / 3 * 2 || (dropping && dropped % 16 == 0));
    }
    dropped += is_audio && dropping ? 1 : 0;
    kept += is_audio && dropping ? "" : whole.substr(at, 188);
  }
  folder.write("mute.ts", kept);
  const Error error = error_of(transcode(job_for("mute.ts")));
  EXPECT_EQ(error.code, "input_corrupt");
  EXPECT_THAT(error.message, HasSubstr("audio track 0"));
}

TEST_F(Damage, FramesThatAnAviMarksAsDroppedLeaveAPause) {
  for (const char* coding : {"-c:v mjpeg", "-c:v mpeg4", "-c:v libx264 -bf 0"}) {
    make("-y in.avi", flash_and_beep(4, 3) + coding +
                          R"( -vf "select='not(between(t,1,2))'" -fps_mode vfr -c:a pcm_s16le)");
    EXPECT_THAT(must(transcode(job_for("in.avi"))).warnings, are_warnings());
    EXPECT_NEAR(flash_and_lag("out.mp4").second, 0, 0.02) << coding;
  }
}

TEST_F(Damage, TheEmptyChunksOfAnEncodersDelayLeaveNoPause) {
  make("in.avi", picture() + sine_audio + "-c:v libxvid -bf 2 -c:a libmp3lame");
  EXPECT_THAT(must(transcode(job_for("in.avi"))).warnings, are_warnings());
  const std::vector<double> shown = times("out.mp4");
  EXPECT_NEAR(shown.back() - shown.front(), 0.04 * static_cast<double>(shown.size() - 1), 0.001);
}

TEST_F(Damage, TagsBetweenJoinedMp3sAreNotLosses) {
  make("cover.jpg", picture("640x480") + "-frames:v 1 -q 1");
  make("song.mp3",
       std::string{sine_audio} +
           "-i cover.jpg -map 0 -map 1 -c:v copy -write_id3v1 1 -write_xing 0 -metadata title=Ebb");
  shell("cat song.mp3 song.mp3 > album.mp3");
  EXPECT_THAT(must(transcode(job_for("album.mp3", false))).warnings, are_warnings("track_dropped"));

  // An APEv2 tag reaches the decoder. Its header gives the version and the size of the rest.
  make("bare.mp3", std::string{sine_audio} + "-write_xing 0 -id3v2_version 0");
  const std::string song = contents_of(folder / "bare.mp3");
  const std::string header{"APETAGEX\xd0\x07\0\0\x28\x23\0\0", 16};
  folder.write("ape.mp3", song + header + std::string(16 + 9000, 'x') + song);
  EXPECT_THAT(must(transcode(job_for("ape.mp3", false))).warnings, are_warnings());
}

class ChangingInput : public Damage {
 protected:
  ChangingInput() {
    make("part.ts", std::string{video} + h264);
    make("whole.ts", "-stream_loop 19 -i part.ts -c copy");
  }

  /// Runs a shell command once the job has begun to read `in.ts`, and returns the job's error code.
  [[nodiscard]] std::string code_after(const std::string& command) const {
    shell("cp whole.ts in.ts");
    std::stop_source done;
    const auto change = [&](const Progress& /*progress*/) {
      if (done.request_stop()) {
        shell(command);
      }
    };
    Job slow = job_for("in.ts");
    slow.outputs[0].video.speed = Speed::medium;
    return error_of(run_job(must(plan_job(slow)), {.on_progress = change})).code;
  }
};

TEST_F(ChangingInput, FailsIfItIsRewrittenCutOrGrowing) {
  for (const char* command : {"cp part.ts in.ts", "truncate -s 1M in.ts", "cat part.ts >> in.ts",
                              "dd if=part.ts of=in.ts bs=188 seek=9000 conv=notrunc status=none"}) {
    EXPECT_EQ(code_after(command), "input_changed") << command;
    EXPECT_FALSE(fs::exists(folder / "out.mp4"));
  }
}

TEST_F(ChangingInput, MayBeRenamedButNotReplacedAfterItsPlan) {
  EXPECT_EQ(code_after("chmod 400 in.ts && mv in.ts moved.ts"), "none");
  const JobPlan plan = must(plan_job(job_for("part.ts")));
  shell("cp whole.ts part.ts");
  EXPECT_EQ(error_of(run_job(plan)).code, "input_changed");
}

}  // namespace
}  // namespace tidepool::test
