#include <gmock/gmock.h>

#include "api/cli/options/budget_options.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/options/job_options.h"
#include "tests/support/service/scratch.h"

namespace tidepool::cli {
namespace {

using namespace std::chrono_literals;
using test::error_of;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;

/// Matches an `invalid_setting` error whose message starts with `flag`.
auto is_error_in(const std::string& flag) {
  return testing::AllOf(testing::Field(&Error::code, "invalid_setting"),
                        testing::Field(&Error::message, testing::StartsWith(flag + ' ')));
}

TEST(JobOptions, FlagsApplyOverAJobFile) {
  const test::ScratchFolder folder;
  const std::string file = folder.write("job.json", R"({"input": "a.mkv",
      "outputs": [{"path": "b.mp4", "video": {"codec": "hevc", "height": 720, "quality": 20}}]})");
  const Job job = must(job_from({.job_file = file,
                                 .engine = "va",
                                 .video = {{"height", "480"}, {"bitrate_kbps", "900"}},
                                 .overwrite = true}));
  EXPECT_EQ(job, (Job{"a.mkv",
                      Engine::va,
                      {{"b.mp4", {.codec = Codec::hevc, .height = 480, .bitrate_kbps = 900}, true}}}));
}

TEST(JobOptions, GpuFlagsApplyOverAJobFile) {
  const test::ScratchFolder folder;
  const std::string file = folder.write("job.json", R"({"input": "a.mkv", "device": "gpu0", "outputs": [
      {"path": "b.mp4",
       "video": {"bitrate_kbps": 900, "rate_control": "vbr", "max_bitrate_kbps": 1200, "low_power": true}}]})");
  const Job faster = must(job_from({.job_file = file, .video = {{"bitrate_kbps", "1000"}}}));
  EXPECT_EQ(faster.device, "gpu0");
  EXPECT_EQ(faster.outputs.at(0).video,
            (VideoSettings{.bitrate_kbps = 1000, .rate_control = RateControl::vbr, .low_power = true}));

  const Job other = must(
      job_from({.job_file = file, .device = "gpu1", .video = {{"quality", "20"}, {"low_power", "false"}}}));
  EXPECT_EQ(other.device, "gpu1");
  EXPECT_EQ(other.outputs.at(0).video, (VideoSettings{.quality = 20, .low_power = false}));
}

TEST(JobOptions, FlagsApplyToEachOutputAndThoseOfHlsToThePlaylists) {
  const Job job = must(
      job_from({.files = {"caf\xE9\n", "a.mp4", "b.M3U8"},
                .video = {{"quality", "20"}},
                .audio = {{"codec", "opus"}, {"tracks", "2,0"}, {"channels", "1"}, {"bitrate_kbps", "48"}},
                .no_subtitles = true,
                .renditions = "720:2800,360",
                .segment_seconds = "2",
                .start = "1.5",
                .end = "1:00",
                .allow_truncated = true}));
  const Output file{.path = "a.mp4",
                    .video = {.quality = 20},
                    .audio = {AudioCodec::opus, {{2, 0}}, 1, 48},
                    .subtitles = false};
  Output playlist = file;
  playlist.path = "b.M3U8";
  playlist.renditions = {{.height = 720, .bitrate_kbps = 2800}, {.height = 360}};
  playlist.segment_length = 2s;
  EXPECT_EQ(job, (Job{.input = "caf\xE9\n",
                      .outputs = {file, playlist},
                      .trim = {1500ms, 60s},
                      .allow_truncated = true}));
}

TEST(JobOptions, HlsFlagsWithoutAPlaylistAreNotDropped) {
  EXPECT_THAT(must(job_from({.files = {"a.mkv", "b.mp4"}, .renditions = "360"})).outputs.at(0).renditions,
              ElementsAre(VideoSettings{.height = 360}));
}

TEST(JobOptions, FlagsWinOverTheJobFileAndThatOverThePreset) {
  const test::ScratchFolder folder;
  folder.write("presets/mine.json",
               R"({"video": {"height": 480, "quality": 30, "speed": "slow"}, "audio": {"channels": 2}})");
  const std::string file = folder.write("job.json", R"({"input": "a.mkv",
      "outputs": [{"path": "b.mp4", "preset": "archive-hevc", "video": {"quality": 25, "speed": "fast"}}]})");
  const Job job = must(job_from({.job_file = file,
                                 .preset = "mine",
                                 .presets_dir = folder / "presets",
                                 .video = {{"speed", "faster"}},
                                 .no_audio = true}));
  EXPECT_THAT(job.outputs, ElementsAre(Output{.path = "b.mp4",
                                              .video = {.height = 480, .quality = 25, .speed = Speed::faster},
                                              .audio = {AudioCodec::none}}));
  EXPECT_EQ(must(job_from({.job_file = file})).outputs.at(0).video.codec, Codec::hevc);
}

TEST(FlagValues, ATimeIsSecondsOrHoursMinutesAndSeconds) {
  for (const auto& [text, time] :
       std::vector<std::pair<std::string, std::chrono::nanoseconds>>{{"0", 0s},
                                                                     {".5", 500ms},
                                                                     {"90.04", 90'040ms},
                                                                     {"1:30", 90s},
                                                                     {"90:00", 90min},
                                                                     {"01:02:03.004", 3'723'004ms},
                                                                     {"0.033366667", 33'366'667ns}}) {
    EXPECT_EQ(must(time_from("--start", text)), time) << text;
  }
  for (const char* wrong : {"", "-1", "nan", "inf", "1e3", "1,5", "1.2.3", "1:60", "1:", ":30", "1.5:00",
                            "1:2:3:4", "10000001", "99999999999999999999:00"}) {
    EXPECT_THAT(error_of(time_from("--start", wrong)), is_error_in("--start")) << wrong;
  }
}

TEST(FlagValues, RenditionsAreHeightsWithOptionalBitrates) {
  EXPECT_THAT(must(renditions_from("1080p:5000, 720P,360:800")),
              ElementsAre(VideoSettings{.height = 1080, .bitrate_kbps = 5000}, VideoSettings{.height = 720},
                          VideoSettings{.height = 360, .bitrate_kbps = 800}));
  for (const char* wrong : {"", "p", "720,", "720:", "720:5M", "720:1:2", "1280x720", "-720", "4294967296"}) {
    EXPECT_THAT(error_of(renditions_from(wrong)), is_error_in("--renditions")) << wrong;
  }
}

TEST(JobOptions, AWrongValueNamesItsFlag) {
  const auto error_with = [](JobOptions options) {
    options.files = {"a.mkv", "b.mp4"};
    return error_of(job_from(options));
  };
  EXPECT_THAT(error_with({.video = {{"b_frames", "-1"}}}), is_error_in("--b-frames"));
  EXPECT_THAT(error_with({.video = {{"height", "null"}}}), is_error_in("--height"));
  EXPECT_THAT(error_with({.engine = "gpu"}), is_error_in("--engine"));
  EXPECT_THAT(error_with({.audio = {{"codec", "wma"}}}), is_error_in("--audio-codec"));
  EXPECT_THAT(error_with({.audio = {{"codec", "wma"}}}).message, HasSubstr("auto, aac"));
  EXPECT_THAT(error_with({.audio = {{"bitrate_kbps", "96k"}}}), is_error_in("--audio-bitrate-kbps"));
  EXPECT_THAT(error_with({.audio = {{"tracks", "0,,2"}}}), is_error_in("--audio-tracks"));
  EXPECT_THAT(error_with({.audio = {{"channels", "2"}}, .no_audio = true}).message,
              testing::AllOf(HasSubstr("--no-audio"), HasSubstr("--audio-channels")));
  EXPECT_THAT(error_with({.segment_seconds = "-6"}), is_error_in("--segment-seconds"));
  EXPECT_THAT(error_with({.end = "soon"}), is_error_in("--end"));
  EXPECT_EQ(error_with({.preset = "web"}).code, "unknown_preset");
  EXPECT_THAT(error_with({.job_file = "job.json"}).message, HasSubstr("--job"));
  EXPECT_EQ(error_of(job_from({.files = {"a.mkv"}})).code, "invalid_setting");
}

TEST(BudgetOptions, AreSizesOrAuto) {
  EXPECT_EQ(must(limits_from({"512MiB", "2G"})), (StatedLimits{mib(512), gib(2)}));
  EXPECT_EQ(must(limits_from({"auto"})), StatedLimits{});
  EXPECT_GT(must(budget_from({"auto"})).limits().host, Bytes{});
  EXPECT_THAT(error_of(limits_from({.device = "lots"})).message, HasSubstr("device budget"));
}

TEST(BudgetOptions, ANameOfTheWrongLengthIsBadUsage) {
  EXPECT_TRUE(limits_from({.name = std::string(64, 'n')}));
  for (const std::size_t length : {0, 65}) {
    EXPECT_EQ(error_of(budget_from({.name = std::string(length, 'n')})).code, "invalid_setting");
  }
}

TEST(FlagValues, ADurationIsSecondsOrHasAUnit) {
  EXPECT_EQ(must(duration_from("--wait-timeout", "1.5")), 1500ms);
  EXPECT_EQ(must(duration_from("--wait-timeout", "2m")), 2min);
  for (const char* wrong : {"-1", "soon", "1e30", "", "99ms"}) {
    EXPECT_THAT(error_of(duration_from("--interval", wrong, 100ms)), is_error_in("--interval"));
  }
}

TEST(JobOptions, AServicesFlagsApplyOverAJobFileAndItsPresetsAreAskedForOnlyIfNamed) {
  const test::ScratchFolder folder;
  JobOptions options{
      .job_file = folder.write("job.json", R"({"input": "a.mkv", "outputs": [{"path": "b.mp4"}],
      "priority": 1, "labels": {"a": "1", "b": "2"}, "webhook": "https://a.example"})"),
      .priority = "-2",
      .labels = {"b=x=y"}};
  const auto unreachable = []() -> Result<wire::Presets> { return fail(errc::internal, "asked"); };
  const jobs::Submission submission = must(submission_from(options, unreachable));
  EXPECT_EQ(submission.job.priority, -2);
  EXPECT_EQ(submission.labels, (jobs::Labels{{"a", "1"}, {"b", "x=y"}}));
  EXPECT_EQ(submission.webhook, "https://a.example");
  EXPECT_EQ(error_of(job_from(options)).field, "/webhook");
  options.labels = {"=1"};
  EXPECT_THAT(error_of(submission_from(options, unreachable)), is_error_in("--label"));
  options.preset = "theirs";
  EXPECT_EQ(error_of(submission_from(options, unreachable)).message, "asked");
}

TEST(JobOptions, TheExampleIsValid) {
  EXPECT_TRUE(validate(must(job_from({.job_file = TIDEPOOL_CONFIGS "/job.json"}))));
}

}  // namespace
}  // namespace tidepool::cli
