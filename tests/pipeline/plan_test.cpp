#include <map>

#include "service/pipeline/backends/engine_choice.h"
#include "service/pipeline/input/coding.h"
#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;
using Probe = Clips;
using Planning = Clips;

TEST_F(Probe, DescribesTheTracks) {
  folder.write("words.srt", "1\n00:00:00,000 --> 00:00:01,000\nhello\n");
  make("in.mkv", picture() + sine_audio +
                     "-i words.srt -c:v libx264 -pix_fmt yuv422p10le -refs 6 -bf 0 -vf setsar=2 -c:a aac -ac "
                     "2 -metadata:s:a language=fre");
  const MediaInfo info = must(probe(folder / "in.mkv"));
  ASSERT_TRUE(info.video);
  EXPECT_EQ(info.video->codec, "h264");
  EXPECT_EQ(info.video->width, 320);
  EXPECT_EQ(info.video->bit_depth, 10);
  EXPECT_EQ(info.video->chroma, "4:2:2");
  EXPECT_EQ(info.video->decoder_frames, 6);
  EXPECT_EQ(info.video->pixel_aspect, (Fraction{2, 1}));
  EXPECT_EQ(info.video->frame_rate, (Fraction{25, 1}));
  ASSERT_EQ(info.audio.size(), 1);
  EXPECT_EQ(info.audio[0].codec, "aac");
  EXPECT_EQ(info.audio[0].channels, 2);
  EXPECT_EQ(info.audio[0].language, "fre");
  EXPECT_THAT(info.subtitles, testing::ElementsAre(testing::Field(&SubtitleTrack::codec, "ass")));
  EXPECT_EQ(info.format, "matroska");
  EXPECT_NEAR(std::chrono::duration<double>{info.duration.value()}.count(), 2, 0.1);
}

TEST_F(Probe, FindsTheSmallestBlockOfHevc) {
  for (const std::uint32_t side : {8, 16}) {
    make("-y in.mp4", picture() + "-frames:v 2 -c:v libx265 -x265-params log-level=none:min-cu-size=" +
                          std::to_string(side));
    EXPECT_EQ(pipeline::coding_of(must(probe(folder / "in.mp4")).video.value()).smallest_block, side);
  }
}

TEST_F(Probe, NamesWhatIsWrongWithAFile) {
  folder.write("empty.mp4", "");
  folder.write("text.mp4", std::string(5000, 'x'));
  folder.write(
      "list.mp4",
      "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:2,\nwhole.mp4\n#EXT-X-ENDLIST\n");
  make("still.png", picture() + "-frames:v 1");
  make("whole.mp4", picture());
  shell("head -c 3000 whole.mp4 > cut.mp4 && mkfifo pipe.mp4");
  const std::map<std::string, std::string> codes{
      {"missing.mp4", "input_not_found"}, {".", "input_unreadable"},       {"pipe.mp4", "input_unreadable"},
      {"empty.mp4", "input_not_media"},   {"text.mp4", "input_not_media"}, {"list.mp4", "input_not_media"},
      {"still.png", "input_not_media"},   {"cut.mp4", "input_truncated"}};
  for (const auto& [name, code] : codes) {
    const Error error = error_of(probe(folder / name));
    EXPECT_EQ(error.code, code) << name << ": " << error.message;
    EXPECT_EQ(error.field, "/input");
  }
}

TEST_F(Planning, GrowsWithTheLookaheadButPoolsNoFrameForIt) {
  make("in.mp4", picture() + "-vf loop=1:50");
  const JobPlan short_plan = must(plan_job(job("in.mp4", "out.mp4", {.lookahead = 10})));
  const JobPlan long_plan = must(plan_job(job("in.mp4", "out.mp4", {.lookahead = 60})));
  EXPECT_GT(long_plan.memory.floor()[Domain::host()],
            short_plan.memory.floor()[Domain::host()] + Bytes{320} * 240 * 50 * 3);
  const auto waiting = [](const JobPlan& plan) {
    const auto& terms = plan.memory.terms;
    return terms.at(std::ranges::find(terms, reason::lookahead, &Term::reason) - terms.begin());
  };
  EXPECT_EQ(waiting(long_plan).kind, Term::Kind::overhead);
  EXPECT_EQ(waiting(long_plan).frames, waiting(short_plan).frames + 50);
  EXPECT_EQ(long_plan.memory.sum(Term::Kind::floor), short_plan.memory.sum(Term::Kind::floor));
  EXPECT_EQ(listing(), "in.mp4");
}

TEST_F(Planning, ExplainsEveryTermAndTellsTheVideosApart) {
  make("plain.mp4", picture() + sine_audio + "-frames:v 2 -flags +ildct -pix_fmt yuv420p10le" + hdr10);
  make_turned("in.mp4", "plain.mp4");
  Job several = job("in.mp4", "out.mp4");
  std::uint32_t height = 160;
  for (const Codec codec : {Codec::hevc, Codec::av1, Codec::vp9}) {
    several.outputs.push_back(
        {folder / (std::to_string(height) + ".mkv"), {.codec = codec, .height = height}});
    height += 40;
  }
  const JobPlan plan = must(plan_job(several));
  expect_explained(plan);
  EXPECT_THAT(plan.memory.terms, testing::Contains(testing::Field(&Term::stage, "leanx265enc 120x160")));
}

TEST_F(Planning, ErrorsNameTheWholePath) {
  make("in.mp4", picture() + "-frames:v 2");
  folder.write("text.mp4", std::string(5000, 'x'));
  const std::string text = folder / "text.mp4";
  EXPECT_THAT(error_of(probe(text)).message, HasSubstr(text));
  EXPECT_THAT(error_of(check_outputs(job("in.mp4", "text.mp4"))).message, HasSubstr(text));
  EXPECT_THAT(error_of(check_outputs(job("in.mp4", "text.mp4/a.mp4"))).message, HasSubstr(text + "/a.mp4"));
}

TEST(Validation, RefusesOutputsThatCannotBothBeFiles) {
  const auto with = [](const char* first, const char* second) {
    return error_of(validate({.input = "in.mp4", .outputs = {{first}, {second}}}));
  };
  EXPECT_EQ(with("a.mp4", "./a.mp4").message, "outputs 0 and 1 are the same file");
  EXPECT_EQ(with("a.mp4/b.mp4", "a.mp4").field, "/outputs/1/path");
  EXPECT_EQ(with("s3://b/a.mp4", "S3://b/a.mp4").field, "/outputs/1/path");
  EXPECT_EQ(with("a.mp4", "a.mp4.mp4").code, "none");
}

TEST(Candidates, JobsAreSharedOutAmongEqualGpusOnly) {
  const auto on = [](const char* gpu, Bytes bytes) {
    return pipeline::EngineCandidate{
        Engine::va, gpu,
        pipeline::VideoChain{.overheads = {{Domain::gpu(gpu, false), "encoder", reason::driver, bytes}}}};
  };
  std::string chosen;
  for (std::size_t spread = 0; spread < 4; ++spread) {
    std::vector<pipeline::EngineCandidate> all{{Engine::va, "a", fail(errc::unsupported_setting, "no")},
                                               on("b", mib(90)),
                                               on("c", mib(80)),
                                               on("d", mib(80))};
    move_best_to_front(all, spread);
    chosen += all.front().name;
  }
  EXPECT_EQ(chosen, "cdcd");
}

TEST_F(Planning, SuggestsTheHighestLookaheadThatFits) {
  make("in.mp4", picture());
  const Limits limits{
      must(plan_job(job("in.mp4", "out.mp4", {.lookahead = 25}))).memory.floor()[Domain::host()], {}};
  const Error error =
      error_of(check_fit(must(plan_job(job("in.mp4", "out.mp4", {.lookahead = 60}))), limits));
  EXPECT_EQ(error.code, "budget_too_small");
  EXPECT_THAT(error.message,
              testing::AllOf(HasSubstr("leanx264enc lookahead"), HasSubstr("fit with lookahead 25,")));
  EXPECT_EQ(error.shortfall.value().available, limits.host);
}

TEST_F(Planning, SuggestsSeveralSettingsWhenNoneIsEnoughAlone) {
  make("in.mp4", picture());
  const auto plan = [&](const VideoSettings& video) {
    return must(plan_job(job("in.mp4", "out.mp4", video)));
  };
  const Limits limits{plan({.lookahead = 3, .threads = 1}).memory.floor()[Domain::host()], {}};
  EXPECT_THAT(
      error_of(check_fit(plan({.lookahead = 60, .threads = 8}), limits)).message,
      testing::AllOf(HasSubstr("fit with threads 1 and lookahead 3,"), HasSubstr("outside the pools")));
}

TEST_F(Planning, FitsByThreadsBeforeLookaheadAndOnlyAsFarAsNeeded) {
  make("in.mp4", picture());
  const auto floor_with = [&](const VideoSettings& video) {
    return Limits{must(plan_job(job("in.mp4", "out.mp4", video))).memory.floor()[Domain::host()], {}};
  };
  JobPlan plan = must(plan_job(job("in.mp4", "out.mp4", {.lookahead = 60, .threads = 8})));
  const auto changes = [&](const Limits& limits) { return fit_plan(plan, limits).effective.adjustments; };
  const Limits tight = floor_with({.lookahead = 20, .threads = 1});
  EXPECT_THAT(changes(tight), testing::IsEmpty());

  plan.job.fit = true;
  EXPECT_THAT(changes(floor_with({.lookahead = 60, .threads = 8})), testing::IsEmpty());
  EXPECT_THAT(changes({mib(1), {}}), testing::IsEmpty());
  EXPECT_THAT(changes(floor_with({.lookahead = 60, .threads = 5})),
              testing::ElementsAre(Adjustment{"threads", 8, 5}));
  EXPECT_THAT(changes(tight),
              testing::ElementsAre(Adjustment{"threads", 8, 1}, Adjustment{"lookahead", 60, 20}));
  const JobPlan fitted = fit_plan(plan, tight);
  EXPECT_TRUE(check_fit(fitted, tight));
  EXPECT_EQ(fitted.job.outputs.at(0).video.lookahead, 20U);
  EXPECT_THAT(fitted.warnings, testing::ElementsAre(testing::Field(&Warning::code, "settings_lowered")));
}

TEST_F(Planning, TheRefusalOfAJobWithFitGivesItsMinimum) {
  make("in.mp4", picture());
  JobPlan plan = must(plan_job(job("in.mp4", "out.mp4", {.lookahead = 60, .threads = 8})));
  plan.job.fit = true;
  const Error error = error_of(check_fit(plan, {mib(1), {}}));
  EXPECT_THAT(error.message, HasSubstr("even when fitted with threads 1 and lookahead "));
  const Limits least{error.shortfall.value().needed, {}};
  const Limits less{least.host - Bytes{1}, {}};
  EXPECT_TRUE(check_fit(fit_plan(plan, least), least));
  EXPECT_FALSE(check_fit(fit_plan(plan, less), less));
}

TEST_F(Planning, FittingKeepsToTheValuesThatTheEncoderTakes) {
  make("in.mp4", picture());
  const auto plan = [&](std::uint32_t lookahead) {
    return must(plan_job(job("in.mp4", "out.mp4",
                             {.codec = Codec::hevc, .lookahead = lookahead, .b_frames = 4, .threads = 1})));
  };
  JobPlan deep = plan(40);
  deep.job.fit = true;
  EXPECT_THAT(fit_plan(deep, {plan(5).memory.floor()[Domain::host()], {}}).effective.adjustments,
              testing::ElementsAre(Adjustment{"lookahead", 40, 5}));

  const auto av1 = [&](std::uint32_t lookahead) {
    return must(
        plan_job(job("in.mp4", "out.mp4",
                     {.codec = Codec::av1, .bitrate_kbps = 300, .lookahead = lookahead, .threads = 1})));
  };
  deep = av1(80);
  deep.job.fit = true;
  for (const std::uint32_t lookahead : {0, 16, 32, 48, 64}) {
    EXPECT_THAT(fit_plan(deep, {av1(lookahead).memory.floor()[Domain::host()], {}}).effective.adjustments,
                testing::ElementsAre(Adjustment{"lookahead", 80, lookahead}));
  }
}

TEST_F(Planning, RefusesWhatCannotBeHonoured) {
  make("in.mp4", picture());
  const std::vector<std::pair<std::string, VideoSettings>> cases{
      {"async_depth", {.async_depth = 4}},
      {"height", {.height = 121}},
      {"width", {.width = 0}},
      {"height", {.height = 8192}},
      {"quality", {.codec = Codec::av1, .quality = 20.5}},
      {"quality", {.quality = 20, .bitrate_kbps = 100}},
      {"bit_depth", {.bit_depth = 9}},
      {"b_frames", {.codec = Codec::vp9, .b_frames = 2}},
      {"lookahead", {.lookahead = 50, .keyframe_interval = 25}},
      {"lookahead", {.codec = Codec::hevc, .lookahead = 2, .b_frames = 4}},
      {"height", {.codec = Codec::hevc, .height = 48}},
  };
  for (const auto& [name, video] : cases) {
    EXPECT_EQ(error_of(plan_job(job("in.mp4", "out.mp4", video))).field, "/outputs/0/video/" + name);
  }
  EXPECT_EQ(error_of(plan_job(job("in.mp4", "out.rmvb"))).field, "/outputs/0/path");
  Job elsewhere = job("in.mp4", "out.mp4");
  elsewhere.engine = Engine::nvidia;
  EXPECT_EQ(error_of(plan_job(elsewhere)).code, "engine_unavailable");
}

}  // namespace
}  // namespace tidepool::test
