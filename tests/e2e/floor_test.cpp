// A job that is admitted at its floor finishes, and its process never holds more.
#include <random>

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "tests/e2e/harness.h"
#include "tests/support/ffmpeg_parts.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr std::uint64_t mebibyte = 1 << 20;

class Floor : public EndToEnd {
 protected:
  struct Measured {
    Json answer;
    /// The process's peak resident size, as the kernel reports it.
    std::uint64_t peak = 0;
  };

  void make(const std::string& arguments) const {
    const Exit made = run({"sh", "-c", "ffmpeg -nostdin -v error -y " + arguments});
    ASSERT_EQ(made.status, 0) << arguments << '\n' << made.err;
  }

  [[nodiscard]] Measured measure(const std::string& arguments) const {
    // MALLOC_PERTURB_ would touch the pages that x264 allocates and never uses.
    const Exit exit = run({"env", "-u", "MALLOC_PERTURB_", "sh", "-c",
                           "exec /usr/bin/time -q -f %M -o peak " TIDEPOOL_PROGRAM " " + arguments +
                               " --engine software --overwrite --json"});
    return {json_of(exit), std::stoull(contents_of(media / "peak")) * 1024};
  }

  [[nodiscard]] std::uint64_t floor_of(const std::string& job) const {
    return number_at(measure("plan " + job).answer, "/memory/host/floor_bytes");
  }

  /// Returns the finished job.
  Json expect_to_run_at_its_floor(const std::string& job) const {
    SCOPED_TRACE(job);
    const Measured plan = measure("plan " + job);
    if (!plan.answer.as_object().contains("memory")) {
      throw std::runtime_error{job + " has no plan: " + wire::print(plan.answer)};
    }
    const std::uint64_t floor = number_at(plan.answer, "/memory/host/floor_bytes");
    const Measured done = measure(fmt::format("transcode {} --budget {}", job, floor));
    EXPECT_EQ(text_at(done.answer, "/state"), "succeeded") << done.answer;
    EXPECT_LE(plan.peak, floor);
    EXPECT_LE(done.peak, floor);
    return done.answer;
  }

  /// Appends that many megabytes to a file. They hold no JPEG marker, at which FFmpeg would end a picture.
  void add_blob(const std::string& name, int megabytes) const {
    ASSERT_EQ(run({"sh", "-c", fmt::format("yes | head -c {}000000 >> {}", megabytes, name)}).status, 0);
  }
};

class RandomJob : public Floor, public testing::WithParamInterface<unsigned> {
 protected:
  std::string one_of(std::initializer_list<const char*> choices) {
    return choices.begin()[random_() % choices.size()];
  }

 private:
  /// `--gtest_random_seed=N` tries other jobs.
  std::mt19937 random_{GetParam() + 1000U * static_cast<unsigned>(GTEST_FLAG_GET(random_seed))};
};

TEST_P(RandomJob, RunsAtItsFloor) {
  std::string source =
      "-f lavfi -i testsrc2=d=1.2:s=" + one_of({"96x64", "426x240", "720x576", "1280x720", "360x640"});
  source += one_of({"", " -f lavfi -i sine=d=1.2:r=48000 -ac 2", " -f lavfi -i sine=d=1.2:r=48000 -ac 6"});
  const std::string input = one_of({"in.mp4", "in.mkv", "in.ts"});
  source +=
      " " + one_of({"-c:v libx264 -preset veryfast -refs 8", "-c:v libx264 -preset superfast -flags +ildct",
                    "-c:v libx264 -preset ultrafast -pix_fmt yuv422p10le",
                    "-c:v libx265 -preset ultrafast -x265-params log-level=none -pix_fmt yuv420p10le",
                    "-c:v mpeg2video -bf 2 -flags +ildct+ilme -vf setfield=tff"});
  make(source + " -c:a aac " + input);

  std::string job = input + " " +
                    one_of({"out.mp4", "out.mkv", "out.ts --codec hevc", "out.webm", "out.mp4 --codec av1",
                            "out.m3u8", "out.mp4 other.mkv"});
  job += " --speed " + one_of({"ultrafast", "veryfast", "fast"});
  job += one_of({"", "", " --height 240", " --width 854"});
  // SVT-AV1 takes no more threads than the machine has cores.
  job += one_of({"", " --threads 1", job.find("av1") == std::string::npos ? " --threads 6" : ""});
  job += one_of({"", "", " --lookahead 0", " --bitrate-kbps 3000"});
  const bool trimmed = one_of({"whole", "whole", "trimmed"}) == "trimmed";
  SCOPED_TRACE(source);
  const Json done = expect_to_run_at_its_floor(job + (trimmed ? " --start 0.4" : ""));
  ASSERT_FALSE(HasFailure());
  const std::string output = text_at(done, "/outputs/0/path");
  EXPECT_NEAR(std::stoi(probe(output, "nb_read_packets")), trimmed ? 20 : 30, trimmed ? 1 : 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomJob, testing::Range(0U, 20U));

TEST_F(Floor, DashRunsAtItsFloorAloneAndWithHls) {
  for (const std::string outputs : {"a.mpd", "b.mpd b.m3u8"}) {
    const Json done = expect_to_run_at_its_floor(
        "clip.mkv " + outputs + " --renditions 120,60 --segment-seconds 1 --speed ultrafast");
    EXPECT_EQ(number_at(done, "/outputs/0/frames"), 50U);
  }
}

TEST_F(Floor, CopiesOfLargeFramesRunAtTheirFloor) {
  make(
      "-f lavfi -i testsrc2=s=1280x720:d=0.4,noise=alls=60:allf=t -f lavfi -i sine=d=0.4 -preset superfast "
      "-qp 12 part.mp4");
  make("-stream_loop 9 -i part.mp4 -c copy in.mp4");
  make("-i in.mp4 -c copy in.mkv -c copy in.h264");
  ASSERT_GT(fs::file_size(media / "in.mp4"), 50 * mebibyte);
  for (const char* job :
       {"in.mp4 out.mp4 --audio-codec copy", "in.mkv out.ts out.m3u8", "in.h264 out.mkv --start 0.1"}) {
    const Json done = expect_to_run_at_its_floor(fmt::format("{} --codec copy", job));
    EXPECT_EQ(number_at(done, "/outputs/0/frames"), 100U);
  }
}

TEST_F(Floor, FontsAreCopiedWithoutBeingHeld) {
  media.write("words.srt", "1\n00:00:00,200 --> 00:00:00,600\nhello\n");
  add_blob("font.ttf", 60);
  make("-i clip.mkv -i words.srt -c copy -c:s ass -attach font.ttf -metadata:s:t mimetype=font/ttf in.mkv");
  expect_to_run_at_its_floor("in.mkv out.mkv --speed ultrafast");
  EXPECT_GT(fs::file_size(media / "out.mkv"), 60'000'000U);
  EXPECT_LT(floor_of("in.mkv out.mkv"), floor_of("clip.mkv out.mkv") + 8 * mebibyte);
}

TEST_F(Floor, LargeCoverArtIsChargedOrRefusedWithinTheBudget) {
  make("-i clip.mkv -frames:v 1 cover.jpg");
  add_blob("cover.jpg", 100);
  make(
      "-i clip.mkv -f jpeg_pipe -frame_size 200000000 -i cover.jpg -map 0:a -map 1 -c copy -disposition:v "
      "attached_pic in.m4a");
  ASSERT_GT(fs::file_size(media / "in.m4a"), 100'000'000U);
  expect_to_run_at_its_floor("in.m4a out.m4a");

  const Measured refused = measure("transcode in.m4a out.m4a --budget 120MiB");
  EXPECT_EQ(text_at(refused.answer, "/error/code"), "budget_too_small");
  EXPECT_THAT(text_at(refused.answer, "/error/message"), HasSubstr("120"));
  EXPECT_LE(refused.peak, 120 * mebibyte);
}

TEST_F(Floor, AShortTrimOfALongInputIsPlannedAsAShortOutput) {
  make("-f lavfi -i color=s=16x16:d=60 -preset ultrafast -g 25 minute.mp4");
  for (const std::string input : {"in.mp4", "in.mkv"}) {
    make("-stream_loop 599 -i minute.mp4 -c copy " + input);
    const std::string trim = input + " out.mp4 --speed ultrafast --start 9:00:00 --end 9:00:05";
    EXPECT_EQ(number_at(expect_to_run_at_its_floor(trim), "/outputs/0/frames"), 125U);
    EXPECT_LT(floor_of(trim) + 30 * mebibyte, floor_of(input + " out.mp4 --speed ultrafast"));
  }
}

TEST_F(Floor, ALongRecordingNeedNotStateItsDuration) {
  make(
      "-f lavfi -i anullsrc=r=48000:cl=mono:d=60 -c:a libopus -compression_level 0 -frame_duration 5 -b:a 8k "
      "minute.mka");
  make("-stream_loop 89 -i minute.mka -c copy -f matroska -live 1 pipe: > in.mka");
  expect_to_run_at_its_floor("in.mka out.m4a --audio-codec copy");
}

TEST_F(Floor, AudioFilesSubtitleFilesAndLoudness) {
  media.write("words.srt", "1\n00:00:00,200 --> 00:00:00,600\nhello\n");
  make(
      "-i clip.mkv -f lavfi -i anoisesrc=d=3.5:r=48000 -i words.srt -map 0:v -map 1 -map 2 -c:v copy -ac 6 "
      "-c:a flac in.mkv");
  media.write("loud.json", R"({"audio": {"loudness_lufs": -5}})");
  for (const std::string job :
       {"out.mp3", "out.flac", "out.wav", "out.opus", "out.ac3", "out.vtt out.srt",
        "out.flac out.ac3 --presets-dir . --preset loud",
        "out.mp4 --presets-dir . --preset loud --audio-channels 2 --speed ultrafast"}) {
    expect_to_run_at_its_floor("in.mkv " + job);
  }
}

TEST_F(Floor, AnOutputOnTmpfsCountsAsMemory) {
  struct statfs shared{};
  if (::statfs("/dev/shm", &shared) != 0 || shared.f_type != TMPFS_MAGIC) {
    GTEST_SKIP() << "/dev/shm is no tmpfs";
  }
  const ScratchFolder in_memory{"/dev/shm"};
  make("-f lavfi -i anoisesrc=d=100:r=48000 -ac 2 -c:a pcm_s16le in.mkv");
  const std::string job = "in.mkv " + (in_memory / "out.mkv").string() + " --audio-codec copy";
  const std::uint64_t floor = floor_of(job);
  const Json refused = measure(fmt::format("transcode {} --budget {}", job, floor)).answer;
  EXPECT_EQ(text_at(refused, "/error/code"), "budget_too_small");
  EXPECT_THAT(text_at(refused, "/error/message"), HasSubstr("tmpfs"));
  EXPECT_TRUE(fs::is_empty(in_memory.path()));
  EXPECT_EQ(
      text_at(measure(fmt::format("transcode {} --budget {}", job, floor + 20 * mebibyte)).answer, "/state"),
      "succeeded");
}

TEST_F(Floor, NoiseAtVp9sBestQualityDoesNotCrashTheEncoder) {
  make(
      "-f lavfi -i "
      "\"nullsrc=s=640x360:d=0.2,format=yuv420p10le,geq=lum='random(1)*1023':cb='random(2)*1023':cr='random("
      "3)*1023'\" -c:v ffv1 in.mkv");
  const Json done = expect_to_run_at_its_floor("in.mkv out.webm --quality 0 --threads 2 --speed ultrafast");
  EXPECT_EQ(number_at(done, "/outputs/0/frames"), 5U);
}

TEST_F(Floor, EveryFileOfTheCorpusKeepsItsFramesAtItsFloor) {
  if (!add_from_corpus("MANIFEST.tsv")) {
    GTEST_SKIP() << "TIDEPOOL_CORPUS has no MANIFEST.tsv";
  }
  std::istringstream manifest{contents_of(media / "MANIFEST.tsv")};
  int files = 0;
  std::string line;
  for (std::getline(manifest, line); std::getline(manifest, line); ++files) {
    std::istringstream row{line};
    std::array<std::string, 6> cells;
    for (std::string& cell : cells) {
      std::getline(row, cell, '\t');
    }
    const std::string& name = cells.front();
    const std::string& frames = cells.back();
    ASSERT_TRUE(add_from_corpus(name)) << name;
    // At 10 bits, HDR needs no tone mapping.
    const char* video =
        ffmpeg_lacks("zscale") ? " out.mp4 --speed ultrafast --bit-depth 10" : " out.mp4 --speed ultrafast";
    const std::string job = name + (frames == "-" ? " out.m4a" : video);
    if (name.starts_with("truncated")) {
      EXPECT_EQ(text_at(measure("transcode " + job).answer, "/error/code"), "input_truncated");
      continue;
    }
    // No plan can know that a picture grows midway.
    const Json done =
        name.starts_with("reschange") ? measure("transcode " + job).answer : expect_to_run_at_its_floor(job);
    EXPECT_THAT(text_at(done, "/warnings"), Not(testing::ContainsRegex("decode_errors|input_truncated")))
        << name;
    if (frames != "-") {
      EXPECT_EQ(probe("out.mp4", "nb_read_packets"), frames) << name;
    }
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace tidepool::test
