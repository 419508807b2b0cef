#include <future>

#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

class Running : public Clips {
 protected:
  Running() { make("in.mp4", picture() + sine_audio + "-c:v libx264 -c:a aac -movflags faststart"); }
};

TEST_F(Running, WritesEachCodecInEachContainer) {
  for (const Codec codec : {Codec::h264, Codec::hevc, Codec::av1, Codec::vp9}) {
    for (const char* extension : {".mp4", ".MKV"}) {
      const std::string name = "new/folder/" + std::string{name_of(codec)} + extension;
      const Report report = must(transcode(job("in.mp4", name, {.codec = codec, .quality = 18})));
      EXPECT_EQ(streams(name, "codec_name,nb_read_packets"), std::string{name_of(codec)} + ",50");
      EXPECT_EQ(streams(name, "codec_name", "a"), "aac");
      EXPECT_GT(psnr(name, "in.mp4"), 36) << name;
      EXPECT_EQ(report.outputs.at(0).frames, 50);
      EXPECT_EQ(report.outputs.at(0).size, Bytes{std::filesystem::file_size(folder / name)});
      EXPECT_THAT(report.warnings, testing::IsEmpty());
    }
  }
}

TEST_F(Running, WritesAv1AndVp9AtTenBitsWithTheirHiddenFramesAndShowsTheirDefaults) {
  for (const auto& [codec, lookahead] : {std::pair{Codec::av1, 32U}, {Codec::vp9, 20U}}) {
    for (const char* extension : {".mp4", ".mkv"}) {
      const std::string name = std::string{name_of(codec)} + extension;
      must(transcode(job("in.mp4", name,
                         {.codec = codec, .bit_depth = 10, .bitrate_kbps = 500, .lookahead = lookahead})));
      EXPECT_EQ(streams(name, "pix_fmt,nb_read_packets"), "yuv420p10le,50");
      EXPECT_EQ(shell("ffmpeg -v error -xerror -i " + name + " -an -f framecrc - | grep -c ^0"), "50");
      EXPECT_GT(psnr(name, "in.mp4"), 36) << name;
    }
    const VideoSettings usual =
        must(plan_job(job("in.mp4", "out.mp4", {.codec = codec}))).effective.outputs.at(0).video.value();
    EXPECT_EQ(usual.quality, 32);
    EXPECT_EQ(usual.lookahead, codec == Codec::av1 ? 16U : 0U);
    EXPECT_EQ(usual.b_frames, std::nullopt);
  }
}

TEST_F(Running, HandsEverySettingToTheEncoder) {
  const VideoSettings video{.height = 120,
                            .quality = 30,
                            .speed = Speed::superfast,
                            .lookahead = 17,
                            .b_frames = 2,
                            .ref_frames = 4,
                            .keyframe_interval = 20,
                            .threads = 2};
  must(transcode(job("in.mp4", "h264.mkv", video)));
  EXPECT_EQ(streams("h264.mkv", "width,height"), "160,120");
  for (const char* option :
       {" ref=4 ", " threads=2 ", " bframes=2 ", " keyint=20 ", " rc_lookahead=17 ", " crf=30.0 "}) {
    EXPECT_THAT(contents_of(folder / "h264.mkv"), HasSubstr(option)) << option;
  }
  VideoSettings hevc = video;
  hevc.codec = Codec::hevc;
  hevc.bit_depth = 10;
  must(transcode(job("in.mp4", "hevc.mkv", hevc)));
  EXPECT_EQ(streams("hevc.mkv", "pix_fmt"), "yuv420p10le");
  for (const char* option :
       {" ref=4 ", " numa-pools=2 ", " bframes=2 ", " keyint=20 ", " rc-lookahead=17 ", " crf=30.0 "}) {
    EXPECT_THAT(contents_of(folder / "hevc.mkv"), HasSubstr(option)) << option;
  }
  must(transcode(job("in.mp4", "rate.mkv", {.bitrate_kbps = 321, .max_bitrate_kbps = 432})));
  EXPECT_THAT(contents_of(folder / "rate.mkv"),
              testing::AllOf(HasSubstr(" bitrate=321 "), HasSubstr(" vbv_maxrate=432 ")));
  must(transcode(job("in.mp4", "fraction.mkv", {.quality = 20.5})));
  EXPECT_THAT(contents_of(folder / "fraction.mkv"), HasSubstr(" crf=20.5 "));
}

TEST_F(Running, FinishesInABudgetOfExactlyItsFloorAndReturnsIt) {
  const JobPlan plan = must(plan_job(job("in.mp4", "out.mp4", {.height = 120, .lookahead = 40})));
  const Budget budget{Limits{plan.memory.floor()[Domain::host()], {}}};
  const Report report = must(run_job(plan, {.budget = budget}));
  EXPECT_EQ(report.outputs.at(0).frames, 50);
  EXPECT_THAT(report.progress.memory.accounted[Domain::host()],
              testing::AllOf(testing::Gt(plan.memory.sum(Term::Kind::overhead)[Domain::host()]),
                             testing::Le(budget.limits().host)));
  EXPECT_TRUE(budget.snapshot().reserved.empty());
}

TEST_F(Running, JobsOnOneBudgetTakeTurns) {
  const Budget budget{Limits{must(plan_job(job("in.mp4", "out.mp4"))).memory.total()[Domain::host()], {}}};
  std::vector<std::future<Result<Report>>> runs;
  for (const char* name : {"a.mp4", "b.mp4", "c.mp4"}) {
    runs.push_back(std::async(std::launch::async, [&, name] {
      return transcode(job("in.mp4", name), {.budget = budget, .on_progress = [&](const Progress&) {
                                               EXPECT_EQ(budget.snapshot().holders.size(), 1);
                                             }});
    }));
  }
  for (auto& run : runs) {
    EXPECT_EQ(must(run.get()).outputs.at(0).frames, 50);
  }
}

TEST_F(Running, ProgressRisesToOneOnceTheOutputIsThere) {
  std::vector<double> fractions;
  must(transcode(job("in.mp4", "out.mp4"), {.on_progress = [&](const Progress& progress) {
                   fractions.push_back(progress.fraction);
                   EXPECT_EQ(progress.fraction == 1, std::filesystem::exists(folder / "out.mp4"));
                 }}));
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_EQ(fractions.back(), 1);
}

TEST_F(Running, ACancelLeavesNothing) {
  std::stop_source stop;
  const auto outcome =
      transcode(job("in.mp4", "sub/out.mp4", {.height = 720, .speed = Speed::slow}),
                {.stop = stop.get_token(), .on_progress = [&](const Progress&) { stop.request_stop(); }});
  EXPECT_EQ(error_of(outcome).code, "cancelled");
  EXPECT_EQ(listing(), "in.mp4");
}

TEST_F(Running, ReplacesAFileOnlyWhenAsked) {
  folder.write("out.mp4", "precious");
  Job replacing = job("in.mp4", "out.mp4");
  EXPECT_EQ(error_of(transcode(replacing)).code, "output_exists");
  EXPECT_EQ(contents_of(folder / "out.mp4"), "precious");
  replacing.outputs[0].overwrite = true;
  must(transcode(replacing));
  EXPECT_EQ(streams("out.mp4", "nb_read_packets"), "50");
  replacing.outputs[0].path = replacing.input;
  EXPECT_EQ(error_of(transcode(replacing)).code, "invalid_job");
  EXPECT_EQ(error_of(transcode(job("in.mp4", "in.mp4/under.mp4"))).code, "output_unwritable");
}

TEST_F(Running, KeepsAFileThatAppearsMeanwhile) {
  const auto outcome =
      transcode(job("in.mp4", "out.mp4", {.height = 720}),
                {.on_progress = [&](const Progress&) { folder.write("out.mp4", "precious"); }});
  EXPECT_EQ(error_of(outcome).code, "output_exists");
  EXPECT_EQ(contents_of(folder / "out.mp4"), "precious");
  EXPECT_EQ(listing(), "in.mp4 out.mp4");
}

}  // namespace
}  // namespace tidepool::test
