#include <gmock/gmock.h>

#include "api/cli/options/job_options.h"
#include "service/pipeline/fields.h"
#include "tests/support/service/scratch.h"

namespace tidepool::cli {
namespace {

using Files = std::vector<std::string>;
using test::error_of;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::string advice_when_the_last_exists(const Files& files) {
  const Error error =
      fail(errc::output_exists, "give the overwrite option", pipeline::output_field("path", files.size() - 2))
          .value();
  return explain_existing_output(error, {.files = files}).message;
}

TEST(OutputFiles, IdenticalOutputsAreRefusedAndAShellLoopIsSuggested) {
  for (const Files& files : {Files{"a.mp4", "b.mp4", "c.mp4"}, Files{"a.mkv", "b.MP4", "c.mp4"},
                             Files{"a.mov", "b.m4v", "b.webm", "other/c.mp4"}}) {
    const Error error = error_of(check_outputs_differ({.files = files, .overwrite = true}));
    EXPECT_EQ(error.code, "invalid_job") << files[1];
    EXPECT_THAT(error.message, AllOf(HasSubstr(files[1]), HasSubstr(files.back()),
                                     HasSubstr("for f in *.mp4"), Not(HasSubstr("overwrite"))));
  }
}

TEST(OutputFiles, OtherContainersAndCopiesInBucketsAreAccepted) {
  EXPECT_TRUE(
      check_outputs_differ({.files = {"a.mp4", "b.mp4", "b.mov", "b.m4a", "b.m3u8", "s3://bucket/b.mp4"}}));
}

TEST(OutputFiles, OverwriteIsNotAdvisedForWhatMayBeOriginals) {
  for (const Files& files :
       {Files{"a.mp4", "b.mp4"}, Files{"a.MP4", "b.m4v"}, Files{"a.mp4", "b.mp4", "b.webm"},
        Files{"a.avi", "b.mkv", "c.mp4"}, Files{"https://me:hush@host.invalid/a.mp4?hush", "b.mp4"}}) {
    EXPECT_THAT(advice_when_the_last_exists(files),
                AllOf(HasSubstr('\'' + files.back() + '\''), HasSubstr("for f in"),
                      Not(HasSubstr("overwrite")), Not(HasSubstr("hush"))));
  }
}

TEST(OutputFiles, AdviceToOverwriteNamesTheInput) {
  for (const Files& files : {Files{"a.mkv", "b.mp4"}, Files{"a.mkv", "b.mp4", "b.webm"}}) {
    EXPECT_THAT(advice_when_the_last_exists(files), AllOf(HasSubstr("--overwrite"), HasSubstr("'a.mkv'")));
  }
}

}  // namespace
}  // namespace tidepool::cli
