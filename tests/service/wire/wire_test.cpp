#include <gmock/gmock.h>

#include "service/wire/conversions.h"
#include "tests/support/service/scratch.h"

namespace tidepool::wire {
namespace {

using namespace std::chrono_literals;
using test::error_of;
using test::must;
using testing::HasSubstr;

std::string with_video(const std::string& members) {
  return R"({"input": "a.mkv", "outputs": [{"path": "b.mp4", "video": {)" + members + "}}]}";
}

std::string with_output(const std::string& members) {
  return R"({"input": "a.mkv", "outputs": [{"path": "b.mp4"}, {"path": "c.mp4", )" + members + "}]}";
}

std::string with_trim(const std::string& members) {
  return R"({"input": "a.mkv", "outputs": [], "trim": {)" + members + "}}";
}

TEST(JobJson, OnlyThePathsAreRequired) {
  EXPECT_EQ(must(parse_as<Job>(R"({"input": "a.mkv", "outputs": [{"path": "b.mp4"}]})")),
            (Job{"a.mkv", Engine::automatic, {Output{"b.mp4"}}}));
}

TEST(JobJson, EveryFieldIsReadAndWrittenBack) {
  const std::string text =
      R"({"input":"in/é.mkv","engine":"va","device":"/dev/dri/renderD129","priority":-2,"fit":true,)"
      R"("trim":{"start_seconds":0.033366667,"end_seconds":7200.1},"allow_truncated":true,)"
      R"("allow_damaged":true,)"
      R"("outputs":[{"path":"b.mp4","video":{"codec":"hevc","width":1,)"
      R"("height":2,"bit_depth":3,"quality":23.5,"bitrate_kbps":4,"speed":"slow","lookahead":5,"async_depth":6,)"
      R"("b_frames":7,"ref_frames":8,"keyframe_interval":9,"threads":10,"rate_control":"cbr",)"
      R"("max_bitrate_kbps":11,"low_power":false},"audio":{},"subtitles":true,"overwrite":true},)"
      R"({"path":"c.m3u8","video":{},"audio":{"codec":"opus","tracks":[2,0],"channels":1,"bitrate_kbps":48},)"
      R"("subtitles":false,"renditions":[{"height":720},{"codec":"av1","width":2}],"segment_seconds":2.5,)"
      R"("overwrite":false}]})";
  const Job job{
      "in/é.mkv",
      Engine::va,
      {{"b.mp4",
        {Codec::hevc, 1, 2, 3, 23.5, 4, Speed::slow, 5, 6, 7, 8, 9, 10, RateControl::cbr, 11, false},
        true},
       {.path = "c.m3u8",
        .audio = {AudioCodec::opus, {{2, 0}}, 1, 48},
        .subtitles = false,
        .renditions = {{.height = 720}, {.codec = Codec::av1, .width = 2}},
        .segment_length = 2500ms}},
      "/dev/dri/renderD129",
      true,
      -2,
      {33'366'667ns, 7'200'100ms},
      true,
      true};
  EXPECT_EQ(must(parse_as<Job>(text)), job);
  EXPECT_EQ(print(to_json(job)), text);
}

TEST(JobJson, TakesAByteOrderMarkNullsAndWholeDecimals) {
  const Job job =
      must(parse_as<Job>("\xEF\xBB\xBF" + with_video(R"("height": 720.0, "width": null)") + "\r\n"));
  EXPECT_EQ(job.outputs.at(0).video, VideoSettings{.height = 720});
}

TEST(JobJson, AnErrorNamesItsFieldAndItsCause) {
  struct Case {
    std::string text, code, field, cause;
  };
  const std::string video = "/outputs/0/video/";
  for (const Case& wrong : std::vector<Case>{
           {"[]", "invalid_job", "", "array"},
           {"{}", "invalid_job", "/input", "required"},
           {R"({"inptu": "a"})", "unknown_field", "/inptu", "input, engine, device, priority, fit, trim"},
           {R"({"input": "a", "priority": 1.5})", "invalid_job", "/priority", "1.5"},
           {R"({"a/b~": 1})", "unknown_field", "/a~1b~0", "a/b~"},
           {R"({"input": 7})", "invalid_job", "/input", "7"},
           {R"({"input": "a", "engine": "gpu"})", "invalid_job", "/engine", "auto, software"},
           {R"({"input": "a", "outputs": {}})", "invalid_job", "/outputs", "array"},
           {R"({"input": "a", "outputs": [{}]})", "invalid_job", "/outputs/0/path", "required"},
           {R"({"input": "a", "outputs": [{"path": "b", "overwrite": 1}]})", "invalid_job",
            "/outputs/0/overwrite", "true or false"},
           {with_video(R"("crf": 20)"), "unknown_field", video + "crf", "quality"},
           {with_video(R"("height": "720")"), "invalid_job", video + "height", "whole number"},
           {with_video(R"("height": 720.5)"), "invalid_job", video + "height", "720.5"},
           {with_video(R"("lookahead": -1)"), "invalid_job", video + "lookahead", "0 or more"},
           {with_video(R"("width": 4294967298)"), "invalid_job", video + "width", "smaller"},
           {with_video(R"("quality": true)"), "invalid_job", video + "quality", "a number"},
           {with_video(R"("rate_control": "abr")"), "invalid_job", video + "rate_control", "vbr, cbr"},
           {with_video(R"("low_power": 1)"), "invalid_job", video + "low_power", "true or false"},
           {R"({"input": "a", "device": 0})", "invalid_job", "/device", "string"},
           {with_output(R"("audio": "none")"), "invalid_job", "/outputs/1/audio", "object"},
           {with_output(R"("audio": {"codec": "wma"})"), "invalid_job", "/outputs/1/audio/codec",
            "auto, aac, opus, copy, none"},
           {with_output(R"("audio": {"tracks": [0, -1]})"), "invalid_job", "/outputs/1/audio/tracks/1",
            "0 or more"},
           {with_output(R"("renditions": [{}, 720])"), "invalid_job", "/outputs/1/renditions/1", "an object"},
           {with_output(R"("segment_seconds": -6)"), "invalid_job", "/outputs/1/segment_seconds", "-6"},
           {with_trim(R"("start": 1)"), "unknown_field", "/trim/start", "start_seconds, end_seconds"},
           {with_trim(R"("start_seconds": -0.5)"), "invalid_job", "/trim/start_seconds",
            "from 0 to 10000000"},
           {with_trim(R"("start_seconds": "NaN")"), "invalid_job", "/trim/start_seconds",
            "a number of seconds"},
           {with_trim(R"("end_seconds": 1e10)"), "invalid_job", "/trim/end_seconds", "10000000000"},
           {with_trim(R"("end_seconds": 1e999)"), "invalid_job", "/trim/end_seconds", "infinity"},
           {"", "malformed_json", "", "nothing"},
           {"{\n  \"input\": 'a'}", "malformed_json", "", "line 2, column 12"},
           {"{} {}", "malformed_json", "", "column 4"},
           {"{\"input\": \"caf\xE9.mp4\"}", "malformed_json", "", "UTF-8"},
           {"\xFF\xFE{", "malformed_json", "", "UTF-8"},
           {std::string(10000, '['), "malformed_json", "", "32"},
       }) {
    SCOPED_TRACE(wrong.text.substr(0, 100));
    const Error error = error_of(parse_as<Job>(wrong.text));
    EXPECT_EQ(error.code, wrong.code);
    EXPECT_EQ(error.field, wrong.field);
    EXPECT_THAT(error.message, HasSubstr(wrong.cause));
  }
}

TEST(JobJson, ConflictingSettingsAreKeptForValidationToRefuse) {
  const Output output = must(parse_as<Job>(with_output(R"("audio": {"codec": "copy", "channels": 2},
      "video": {"quality": 20, "bitrate_kbps": 900, "rate_control": "cbr", "max_bitrate_kbps": 1000})")))
                            .outputs.at(1);
  EXPECT_EQ(output.audio, (AudioSettings{.codec = AudioCodec::copy, .channels = 2}));
  EXPECT_EQ(
      output.video,
      (VideoSettings{
          .quality = 20, .bitrate_kbps = 900, .rate_control = RateControl::cbr, .max_bitrate_kbps = 1000}));
}

TEST(EffectiveJson, HasEachOutputsTracksAndWhereEachAdjustmentApplies) {
  const VideoSettings video{.codec = Codec::h264, .height = 720};
  const Effective effective{
      .outputs = {{.video = video, .renditions = {video}, .subtitles = {1}},
                  {.audio = {{2, AudioCodec::opus, 6, 48000, 384}, {0, AudioCodec::copy, 1, 44100}}}},
      .adjustments = {{"threads", 4, 1, 1}, {"lookahead", 40, 9, 0, 2}}};
  const json::value document = to_json(effective);
  EXPECT_EQ(print(document.at("outputs")),
            R"([{"video":{"codec":"h264","height":720},"renditions":[{"codec":"h264","height":720}],)"
            R"("audio":[],"subtitles":[1],"video_reason":null,"images":null,"segments_of":null},)"
            R"({"video":null,"renditions":[],"audio":[)"
            R"({"track":2,"codec":"opus","channels":6,"sample_rate":48000,"bitrate_kbps":384,)"
            R"("reason":null,"loudness_lufs":null,"true_peak_dbtp":null},)"
            R"({"track":0,"codec":"copy","channels":1,"sample_rate":44100,"bitrate_kbps":null,)"
            R"("reason":null,"loudness_lufs":null,"true_peak_dbtp":null}],)"
            R"("subtitles":[],"video_reason":null,"images":null,"segments_of":null}])");
  EXPECT_EQ(print(document.at("adjustments")),
            R"([{"output":1,"rendition":null,"setting":"threads","from":4,"to":1},)"
            R"({"output":0,"rendition":2,"setting":"lookahead","from":40,"to":9}])");
  EXPECT_EQ(to_json(must(decode<Effective>(document))), document);
}

TEST(MediaJson, ListsTheSubtitles) {
  const MediaInfo media{.subtitles = {{"subrip", "fra"}, {"dvd_subtitle", "", false}}};
  EXPECT_EQ(print(to_json(media).at("subtitles")),
            R"([{"codec":"subrip","language":"fra","text":true},)"
            R"({"codec":"dvd_subtitle","language":null,"text":false}])");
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
  EXPECT_EQ(print(must(parse(R"({"a":[1],"b":{}})")), JsonLayout::indented),
            "{\n  \"a\": [\n    1\n  ],\n  \"b\": {}\n}");
}

TEST(TimeJson, IsRfc3339ToTheMillisecond) {
  const Time time{std::chrono::milliseconds{951'786'123'004}};
  EXPECT_EQ(to_json(time), "2000-02-29T01:02:03.004Z");
  EXPECT_EQ(must(decode<Time>(to_json(time))), time);
  EXPECT_EQ(parse_time("2000-02-29T03:32:03.00499+02:30"), time);
  EXPECT_EQ(parse_time("2000-02-28t23:02:03.004-02:00"), time);
  EXPECT_EQ(parse_time("2000-02-29 03:02:03.004 02:00"), time);
  EXPECT_EQ(parse_time("2000-02-29T01:02:03.5z"), time + 496ms);
  EXPECT_EQ(parse_time("2000-02-29T01:01:60Z"), time - 3004ms);
  EXPECT_EQ(parse_time("2000-02-29"), std::chrono::floor<std::chrono::days>(time));
  for (const char* wrong : {"", "2001-02-29", "2000-02-29T01:02:03", "2000-02-29T24:00:00Z", "2000-2-29",
                            "2000-02-29T01:02:03.Z", "2000-02-29T01:02:03Zx", "2000-02-29T1:02:03.004Z",
                            "2000-02-29T01:02:03+02", "2000-02-29T01:02:03+0230", "2000-02-29T01:02:03+24:00",
                            "2000-02-29T01:02:03+02:60", "2000- 2-29", "2000-02-29T"}) {
    EXPECT_FALSE(parse_time(wrong)) << wrong;
  }
}

TEST(ProgressJson, GivesThePercentTheSpeedAndTheTimeLeft) {
  const json::value document =
      to_json(Progress{.frames = 100, .fraction = 0.25, .elapsed = std::chrono::seconds{8}});
  EXPECT_EQ(document.at("percent"), 25.0);
  EXPECT_EQ(document.at("frames_per_second"), 12.5);
  EXPECT_EQ(document.at("remaining_seconds"), 24.0);
  EXPECT_TRUE(to_json(Progress{}).at("remaining_seconds").is_null());
}

}  // namespace
}  // namespace tidepool::wire
