#include <gmock/gmock.h>

#include "service/wire/forms.h"
#include "tests/support/service/scratch.h"

namespace tidepool::wire {
namespace {

using test::error_of;
using test::must;
using testing::HasSubstr;

std::string with_video(const std::string& members) {
  return R"({"input": "a.mkv", "outputs": [{"path": "b.mp4", "video": {)" + members + "}}]}";
}

TEST(JobForm, OnlyThePathsAreRequired) {
  EXPECT_EQ(must(parse_as<Job>(R"({"input": "a.mkv", "outputs": [{"path": "b.mp4"}]})")),
            (Job{"a.mkv", Engine::automatic, {Output{"b.mp4"}}}));
}

TEST(JobForm, EveryFieldIsReadAndWrittenBack) {
  const std::string text =
      R"({"input":"in/é.mkv","engine":"va","device":"/dev/dri/renderD129","priority":-2,"fit":true,)"
      R"("outputs":[{"path":"b.mp4","video":{"codec":"hevc","width":1,)"
      R"("height":2,"bit_depth":3,"quality":23.5,"bitrate_kbps":4,"speed":"slow","lookahead":5,"async_depth":6,)"
      R"("b_frames":7,"ref_frames":8,"keyframe_interval":9,"threads":10,"rate_control":"cbr",)"
      R"("max_bitrate_kbps":11,"low_power":false},"overwrite":true}]})";
  const Job job{
      "in/é.mkv",
      Engine::va,
      {{"b.mp4",
        {Codec::hevc, 1, 2, 3, 23.5, 4, Speed::slow, 5, 6, 7, 8, 9, 10, RateControl::cbr, 11, false},
        true}},
      "/dev/dri/renderD129",
      true,
      -2};
  EXPECT_EQ(must(parse_as<Job>(text)), job);
  EXPECT_EQ(print(to_json(job)), text);
}

TEST(JobForm, TakesAByteOrderMarkNullsAndWholeDecimals) {
  const Job job =
      must(parse_as<Job>("\xEF\xBB\xBF" + with_video(R"("height": 720.0, "width": null)") + "\r\n"));
  EXPECT_EQ(job.outputs.at(0).video, VideoSettings{.height = 720});
}

TEST(JobForm, AFaultNamesItsFieldAndItsCause) {
  struct Case {
    std::string text, code, field, cause;
  };
  const std::string video = "/outputs/0/video/";
  for (const Case& wrong : std::vector<Case>{
           {"[]", "invalid_job", "", "must be an object, not an array"},
           {"{}", "invalid_job", "/input", "is required"},
           {R"({"inptu": "a"})", "unknown_field", "/inptu", "input, engine, device, priority, fit, outputs"},
           {R"({"input": "a", "priority": 1.5})", "invalid_job", "/priority", "must be a whole number"},
           {R"({"a/b~": 1})", "unknown_field", "/a~1b~0", "a/b~"},
           {R"({"input": 7})", "invalid_job", "/input", "must be a string, not 7"},
           {R"({"input": "a", "engine": "gpu"})", "invalid_job", "/engine", "one of auto, software"},
           {R"({"input": "a", "outputs": {}})", "invalid_job", "/outputs", "must be an array"},
           {R"({"input": "a", "outputs": [{}]})", "invalid_job", "/outputs/0/path", "is required"},
           {R"({"input": "a", "outputs": [{"path": "b", "overwrite": 1}]})", "invalid_job",
            "/outputs/0/overwrite", "true or false"},
           {with_video(R"("crf": 20)"), "unknown_field", video + "crf", "quality"},
           {with_video(R"("height": "720")"), "invalid_job", video + "height", "whole number"},
           {with_video(R"("height": 720.5)"), "invalid_job", video + "height", "not 720.5"},
           {with_video(R"("lookahead": -1)"), "invalid_job", video + "lookahead", "0 or more"},
           {with_video(R"("width": 4294967298)"), "invalid_job", video + "width", "smaller"},
           {with_video(R"("quality": true)"), "invalid_job", video + "quality", "a number"},
           {with_video(R"("rate_control": "abr")"), "invalid_job", video + "rate_control", "one of vbr, cbr"},
           {with_video(R"("low_power": 1)"), "invalid_job", video + "low_power", "true or false"},
           {R"({"input": "a", "device": 0})", "invalid_job", "/device", "must be a string"},
           {"", "malformed_json", "", "nothing"},
           {"{\n  \"input\": 'a'}", "malformed_json", "", "line 2, column 12"},
           {"{} {}", "malformed_json", "", "column 4"},
           {"{\"input\": \"caf\xE9.mp4\"}", "malformed_json", "", "not UTF-8"},
           {"\xFF\xFE{", "malformed_json", "", "UTF-16"},
           {std::string(10000, '['), "malformed_json", "", "too deep"},
       }) {
    SCOPED_TRACE(wrong.text.substr(0, 100));
    const Error error = error_of(parse_as<Job>(wrong.text));
    EXPECT_EQ(error.code, wrong.code);
    EXPECT_EQ(error.field, wrong.field);
    EXPECT_THAT(error.message, HasSubstr(wrong.cause));
  }
}

TEST(Print, DecimalsHaveNoExponent) {
  EXPECT_EQ(print(json::array{23.5, 23.0, 0.0001, 1e10, std::numeric_limits<double>::infinity()}),
            "[23.5,23,0.0001,10000000000,null]");
}

TEST(Print, AnyBytesBecomeValidJson) {
  EXPECT_EQ(print(to_json(std::string{"caf\xE9 \"\n\u20AC\U0001F3AC"})),
            "\"caf\uFFFD \\\"\\n\u20AC\U0001F3AC\"");
  for (const char* bytes : {"\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82", "\x80"}) {
    EXPECT_TRUE(parse(print(json::object{{bytes, bytes}})));
  }
}

TEST(Print, IndentsNestedValues) {
  EXPECT_EQ(print(must(parse(R"({"a":[1],"b":{}})")), Layout::indented),
            "{\n  \"a\": [\n    1\n  ],\n  \"b\": {}\n}");
}

TEST(TimeForm, IsRfc3339ToTheMillisecond) {
  const Time time{std::chrono::milliseconds{951'786'123'004}};
  EXPECT_EQ(to_json(time), "2000-02-29T01:02:03.004Z");
  EXPECT_EQ(must(decode<Time>(to_json(time))), time);
  EXPECT_FALSE(decode<Time>("2000-02-29"));
}

}  // namespace
}  // namespace tidepool::wire
