// Jobs on a machine with many CPUs, where the filters overlap, and branches that feed each other.

#include <atomic>

#include <sched.h>

#include "pool/backends/host/system.h"
#include "service/pipeline/plan/execution_plan.h"
#include "tests/pipeline/drawing_clips.h"

namespace {

std::atomic<int> pretended_cpus = 16;

}  // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int sched_getaffinity(pid_t /*thread*/, std::size_t size, cpu_set_t* cpus) noexcept {
  CPU_ZERO_S(size, cpus);
  for (int cpu = 0; cpu < pretended_cpus; ++cpu) {
    CPU_SET_S(cpu, size, cpus);
  }
  return 0;
}

namespace tidepool::test {
namespace {

using testing::ElementsAre;

class Threads : public DrawingClips {
 protected:
  Threads() { pretended_cpus = 16; }

  /// A lossless job whose outputs are `0.mkv`, `1.mkv` and so on.
  [[nodiscard]] Job job_of(const std::string& input, const std::vector<VideoSettings>& videos) const {
    Job made = job(input, "0.mkv");
    made.outputs.resize(videos.size(), made.outputs[0]);
    for (std::size_t index = 0; index < videos.size(); ++index) {
      made.outputs[index].path = folder / fmt::format("{}.mkv", index);
      made.outputs[index].overwrite = true;
      made.outputs[index].video =
          overlaid({.quality = 0, .speed = Speed::ultrafast, .threads = 1}, videos[index]);
    }
    return made;
  }

  /// For each branch, the branch that feeds it, or -1 for the decode chain.
  static std::vector<int> sources_in(const JobPlan& plan) {
    std::vector<int> sources;
    for (const pipeline::Branch& branch : plan.execution->branches) {
      sources.push_back(branch.source ? static_cast<int>(branch.source->branch) : -1);
    }
    return sources;
  }

  static std::ptrdiff_t count_of(const char* factory, const JobPlan& plan) {
    std::ptrdiff_t count = 0;
    for (const pipeline::Branch& branch : plan.execution->branches) {
      count += std::ranges::count(branch.chain, factory, &pipeline::ElementSpec::factory);
    }
    return count;
  }

  static std::uint32_t decoder_thread_frames(const JobPlan& plan) {
    return std::ranges::find_if(
               plan.memory.terms,
               [](const Term& term) { return term.stage == "leandec" && term.reason == reason::threads; })
        ->frames;
  }

  static void run_at_floor(const JobPlan& plan) {
    expect_explained(plan);
    EXPECT_THAT(must(run_job(plan, {.budget = Budget{Limits{plan.memory.floor()[Domain::host()]}}})).warnings,
                are_warnings());
  }

  /// The time and the checksum of each frame.
  [[nodiscard]] std::string frames_of(const std::string& file) const {
    return shell("ffmpeg -nostdin -v error -i " + file + " -f framemd5 -");
  }

  /// Makes one output by a job of its own, and returns its name.
  [[nodiscard]] std::string alone(const std::string& input, const VideoSettings& video) const {
    Job single = job_of(input, {video});
    single.outputs[0].path = folder / "alone.mkv";
    must(run_job(must(plan_job(single))));
    return "alone.mkv";
  }
};

TEST_F(Threads, OverlappingFiltersGiveThePicturesOfOneThreadEvenAtTheFloor) {
  if (host::usable_cpus() < 16) {
    GTEST_SKIP() << "a cgroup's quota keeps this process from posing as one with many CPUs";
  }
  make("flat.mp4", picture("960x540") + "-frames:v 12 -pix_fmt yuv420p10le -preset ultrafast" + hdr10);
  make_turned("hdr.mp4", "flat.mp4");
  make("fields.mkv", picture("960x540") + "-frames:v 12 -vf setfield=tff -flags +ildct -preset superfast");
  for (const char* input : {"hdr.mp4", "fields.mkv"}) {
    const Job wanted = job_of(input, {{}, {.resolution = 360}, {.resolution = 180}});
    const auto outputs = [&] { return frames_of("0.mkv") + frames_of("1.mkv") + frames_of("2.mkv"); };
    pretended_cpus = 1;
    const JobPlan serial = must(plan_job(wanted));
    run_at_floor(serial);
    const std::string expected = outputs();
    pretended_cpus = 16;
    const JobPlan overlapped = must(plan_job(wanted));
    EXPECT_GT(count_of("queue", overlapped), count_of("queue", serial));
    run_at_floor(overlapped);
    EXPECT_EQ(outputs(), expected) << input;
    EXPECT_EQ(must(run_job(overlapped)).outputs.at(2).frames, 12U);
    EXPECT_EQ(outputs(), expected) << input;
  }
}

TEST_F(Threads, ASmallVideoIsScaledFromTheSmallestThatIsTwiceItsSize) {
  make("large.mkv", picture("1280x720") + "-frames:v 5 -preset ultrafast");
  const JobPlan plan = must(plan_job(job_of(
      "large.mkv", {{.height = 90}, {.height = 720}, {.height = 180}, {.height = 480}, {.height = 360}})));
  EXPECT_THAT(sources_in(plan), ElementsAre(2, -1, 4, -1, -1));
  run_at_floor(plan);
  EXPECT_EQ(times("0.mkv"), times("large.mkv"));
  EXPECT_GT(psnr("0.mkv", alone("large.mkv", {.height = 90})), 44);
}

TEST_F(Threads, NoVideoIsScaledFromOneThatShowsSomethingElseOrLess) {
  const VideoSettings small{.height = 60};
  EXPECT_THAT(sources_in(must(plan_job(job_of("in.mkv", {{.height = 180}, small})))), ElementsAre(-1, 0));
  for (const VideoSettings& other : std::vector<VideoSettings>{{.height = 480},
                                                               {.width = 200, .height = 200},
                                                               {.height = 180, .max_frame_rate = 10},
                                                               {.height = 180, .crop = Crop{8, 6, 8, 6}}}) {
    EXPECT_THAT(sources_in(must(plan_job(job_of("in.mkv", {other, small})))), ElementsAre(-1, -1));
  }
  EXPECT_THAT(
      sources_in(must(plan_job(job_of("in.mkv", {{.height = 180}, {.height = 60, .bit_depth = 10}})))),
      ElementsAre(-1, -1));
}

TEST_F(Threads, AFrameRateLimitIsAppliedOnceAndCountedForEachVideo) {
  const VideoSettings small{.height = 60, .max_frame_rate = 10};
  const JobPlan plan = must(plan_job(job_of("in.mkv", {small, {.height = 180, .max_frame_rate = 10}})));
  EXPECT_THAT(sources_in(plan), ElementsAre(1, -1));
  run_at_floor(plan);
  EXPECT_EQ(times("0.mkv"), times(alone("in.mkv", small)));
  EXPECT_EQ(times("1.mkv"), times("0.mkv"));
}

TEST_F(Threads, EqualPicturesAreToneMappedOnceAndKeepTheirOwnOverlays) {
  make("hdr.mp4", picture() + "-frames:v 10 -pix_fmt yuv420p10le -preset ultrafast" + hdr10);
  make_logo();
  const auto marked = [&](OverlayPosition position) {
    return VideoSettings{.overlays = {{{.image = folder / "logo.png", .position = position}}}};
  };
  const std::vector videos{marked(OverlayPosition::top_left), VideoSettings{},
                           marked(OverlayPosition::bottom)};
  const JobPlan plan = must(plan_job(job_of("hdr.mp4", videos)));
  EXPECT_EQ(count_of("leantonemap", plan), 1);
  run_at_floor(plan);
  for (std::size_t index = 0; index < videos.size(); ++index) {
    EXPECT_EQ(frames_of(fmt::format("{}.mkv", index)), frames_of(alone("hdr.mp4", videos[index]))) << index;
  }
}

TEST_F(Threads, BranchesThatBurnSubtitlesInKeepInStep) {
  const BurnedSubtitles words{.file = folder / "words.srt"};
  const std::vector<VideoSettings> videos{{.height = 180, .burn_subtitles = words},
                                          {.height = 90, .burn_subtitles = words}};
  const JobPlan plan = must(plan_job(job_of("in.mkv", videos)));
  EXPECT_EQ(count_of("queue", plan), 2) << "one before each encoder";
  run_at_floor(plan);
  EXPECT_EQ(frames_of("0.mkv"), frames_of(alone("in.mkv", videos[0])));
  EXPECT_GT(psnr("1.mkv", alone("in.mkv", videos[1])), 40);
}

TEST_F(Threads, FramesThatAreStillInTheDecoderKeepTheirAspectRatioWhenItChanges) {
  make("wide.h264", picture("320x180") + "-preset superfast");
  make("narrow.h264", picture("240x180") + "-vf setsar=4/3 -preset superfast");
  shell("cat wide.h264 narrow.h264 > in.h264");
  EXPECT_EQ(must(run_job(must(plan_job(job_of("in.h264", {{}}))))).outputs.at(0).frames, 100U);
  const std::string checksums = " -frames:v 50 -f framemd5 - | grep -v '^#' | cut -d , -f 6";
  EXPECT_EQ(shell("ffmpeg -nostdin -v error -i 0.mkv" + checksums),
            shell("ffmpeg -nostdin -v error -i wide.h264" + checksums));
}

TEST_F(Threads, X264HoldsFewerFramesAndGivesTheSameBitsWhereDecodingFillsTwoCpus) {
  if (host::usable_cpus() < 3) {
    GTEST_SKIP() << "a cgroup's quota keeps this process from posing as one with three CPUs";
  }
  const auto run_on = [&](int cpus) {
    pretended_cpus = cpus;
    const JobPlan plan = must(plan_job(
        job_of("in.mkv",
               {{.height = 120, .quality = 23, .speed = Speed::veryfast, .lookahead = 10, .threads = 3}})));
    run_at_floor(plan);
    return std::pair{std::ranges::find(plan.memory.terms, reason::lookahead, &Term::reason)->frames,
                     frames_of("0.mkv")};
  };
  const auto [waiting, pictures] = run_on(3);
  EXPECT_EQ(run_on(2), std::pair(waiting - 2, pictures));
}

TEST_F(Threads, TwoThreadsShareTheWavefrontsOfAPictureIfItHasEnough) {
  pretended_cpus = 2;
  if (host::usable_cpus() < 2) {
    GTEST_SKIP() << "a cgroup's quota leaves one CPU";
  }
  const auto plan_for = [&](const std::string& name, const std::string& parameters) {
    make(name, picture("320x576") +
                   "-frames:v 10 -c:v libx265 -preset ultrafast -x265-params log-level=error:" + parameters);
    return must(plan_job(job_of(name, {{}})));
  };
  const JobPlan wavefronts = plan_for("wavefronts.mp4", "wpp=1:pools=2");
  EXPECT_EQ(decoder_thread_frames(wavefronts), 1U);
  run_at_floor(wavefronts);
  EXPECT_EQ(psnr("0.mkv", "wavefronts.mp4"), std::numeric_limits<double>::infinity());
  EXPECT_EQ(decoder_thread_frames(must(plan_job(job_of("wavefronts.mp4", {{.height = 288}})))), 3U);
  EXPECT_EQ(decoder_thread_frames(plan_for("plain.mp4", "wpp=0")), 3U);
  EXPECT_EQ(decoder_thread_frames(plan_for("few.mp4", "wpp=1:pools=2:ctu=64")), 3U);
}

}  // namespace
}  // namespace tidepool::test
