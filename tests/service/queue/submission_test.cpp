#include "service/queue/submission.h"

#include <gtest/gtest.h>

#include "service/wire/conversions.h"
#include "tests/support/service/scratch.h"

namespace tidepool::jobs {
namespace {

std::string canonical_request(const Job& request) {
  return test::must(Idempotency::of("key", wire::to_json(request))).request;
}

// `tidepool submit` sends every field of a job. Keys in users' stores were made from this text, so never
// change it.
TEST(Idempotency, FieldsAddedSinceTheFirstReleaseDoNotCountAtTheirDefaults) {
  EXPECT_EQ(
      canonical_request({.input = "a.mkv", .outputs = {{.path = "b.m3u8", .renditions = {{}}}}}),
      R"({"allow_truncated":false,"engine":"auto","fit":false,"input":"a.mkv","outputs":[{"audio":{},)"
      R"("overwrite":false,"path":"b.m3u8","renditions":[{}],"subtitles":true,"video":{}}],"priority":0})");
}

TEST(Idempotency, AnAddedFieldThatIsSetMakesAnotherRequest) {
  EXPECT_NE(canonical_request({.input = "a.mkv", .allow_damaged = true}),
            canonical_request({.input = "a.mkv"}));
}

}  // namespace
}  // namespace tidepool::jobs
