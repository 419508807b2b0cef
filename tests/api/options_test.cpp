#include <gmock/gmock.h>

#include "api/cli/config.h"
#include "tests/support/service/scratch.h"

namespace tidepool::cli {
namespace {

using test::error_of;
using test::must;
using testing::HasSubstr;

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
  EXPECT_EQ(faster.outputs.at(0).video.max_bitrate_kbps, 1200U);

  const Job other = must(
      job_from({.job_file = file, .device = "gpu1", .video = {{"quality", "20"}, {"low_power", "false"}}}));
  EXPECT_EQ(other.device, "gpu1");
  EXPECT_EQ(other.outputs.at(0).video, (VideoSettings{.quality = 20, .low_power = false}));
}

TEST(JobOptions, AWrongValueNamesItsFlag) {
  const auto fault = [](JobOptions options) {
    options.input = "a.mkv";
    options.output = "b.mp4";
    return error_of(job_from(options)).message;
  };
  EXPECT_EQ(fault({.video = {{"b_frames", "-1"}}}), "--b-frames must be a whole number, 0 or more, not -1");
  EXPECT_THAT(fault({.video = {{"height", "null"}}}), HasSubstr("--height must be a whole number"));
  EXPECT_THAT(fault({.engine = "gpu"}), HasSubstr("--engine must be one of auto"));
  EXPECT_THAT(fault({.job_file = "job.json"}), HasSubstr("not both"));
  EXPECT_THAT(error_of(job_from({.input = "a.mkv"})).message, HasSubstr("give IN and OUT"));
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

TEST(WaitTimeout, IsANumberOfSeconds) {
  EXPECT_EQ(must(wait_timeout_from("1.5")).count(), 1500);
  EXPECT_GT(must(wait_timeout_from("1e30")).count(), 0);
  for (const char* wrong : {"-1", "soon", "true", ""}) {
    EXPECT_THAT(error_of(wait_timeout_from(wrong)).message, HasSubstr("--wait-timeout must be"));
  }
}

TEST(Config, FlagsWinAndPathsAreRelativeToTheFile) {
  const test::ScratchFolder folder;
  const ServeOptions options = must(with_config(
      {.listen = "localhost:1"},
      folder.write("t.toml",
                   "\xEF\xBB\xBFlisten = 'localhost:2'\r\nmedia_root = 'media'\r\nstate_dir = '/state'\r\n"
                   "store = 'sqlite:db'\r\nmax_jobs = 3\r\nbudget = 1024\r\ndevice_budget = "
                   "'2G'\r\nbudget_name = 'farm'")));
  EXPECT_EQ(options.listen, "localhost:1");
  EXPECT_EQ(options.media_root, (folder / "media").native());
  EXPECT_EQ(options.state_dir, "/state");
  EXPECT_EQ(options.store, "sqlite:" + (folder / "db").native());
  EXPECT_EQ(options.max_jobs, 3U);
  EXPECT_EQ(options.budget.name, "farm");
  EXPECT_EQ(must(limits_from(options.budget)), (StatedLimits{kib(1), gib(2)}));
}

TEST(Config, AFaultNamesItsLineAndCause) {
  const test::ScratchFolder folder;
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"max-jobs = 2", "unknown setting 'max-jobs'"},
           {"max_jobs = 0", "max_jobs must be"},
           {"budget = -1", "budget must be a size"},
           {"listen = 8080", "listen must be a string"},
           {"budget = 2G", "Error while parsing"},
       }) {
    EXPECT_THAT(error_of(with_config({}, folder.write("t.toml", "# A comment\n" + line))).message,
                HasSubstr("line 2: " + cause));
  }
  EXPECT_THAT(error_of(with_config({}, folder / "none")).message, HasSubstr("No such file"));
  EXPECT_THAT(error_of(with_config({}, folder.path())).message, HasSubstr("Is a directory"));
}

TEST(Config, TheExamplesAreValid) {
  const std::filesystem::path configs = TIDEPOOL_CONFIGS;
  EXPECT_TRUE(must(with_config({}, configs / "tidepool.toml")).media_root);
  EXPECT_TRUE(validate(must(job_from({.job_file = configs / "job.json"}))));
}

}  // namespace
}  // namespace tidepool::cli
