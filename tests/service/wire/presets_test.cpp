#include <gmock/gmock.h>

#include "service/wire/conversions.h"
#include "tests/support/service/scratch.h"

namespace tidepool::wire {
namespace {

using namespace std::chrono_literals;
using test::error_of;
using test::must;
using testing::ElementsAre;

constexpr const char* ladder = R"({
    "video": {"codec": "hevc", "speed": "slow", "width": 640, "height": 360},
    "audio": {"codec": "opus", "tracks": [1], "channels": 2, "bitrate_kbps": 96},
    "subtitles": false,
    "renditions": [{"height": 720, "bitrate_kbps": 3000, "max_bitrate_kbps": 4000},
                   {"codec": "h264", "height": 360, "bitrate_kbps": 800, "speed": "slower"}],
    "segment_seconds": 4})";

/// An output that names `preset`, and has `members` of its own.
Output resolve(const std::string& members, const std::string& preset = ladder) {
  const Presets presets{{"p", must(parse_as<Preset>(preset))}};
  const std::string output =
      R"({"path": "a.m3u8", "preset": "p")" + (members.empty() ? "" : ", " + members) + "}";
  return must(decode(must(parse(output)), Output{}, presets));
}

TEST(Preset, GivesAnOutputAllItsSettings) {
  EXPECT_EQ(
      resolve(""),
      (Output{
          .path = "a.m3u8",
          .video = {.codec = Codec::hevc, .width = 640, .height = 360, .speed = Speed::slow},
          .audio = {AudioCodec::opus, std::vector{1U}, 2, 96},
          .subtitles = false,
          .renditions = {{.height = 720, .bitrate_kbps = 3000, .max_bitrate_kbps = 4000},
                         {.codec = Codec::h264, .height = 360, .bitrate_kbps = 800, .speed = Speed::slower}},
          .segment_length = 4s}));
}

TEST(Preset, AnOutputsVideoWinsOverTheRenditionsInAllButSize) {
  const Output output = resolve(R"("video": {"height": 480, "quality": 20, "speed": "fast"})");
  EXPECT_EQ(output.video,
            (VideoSettings{.codec = Codec::hevc, .height = 480, .quality = 20, .speed = Speed::fast}));
  EXPECT_THAT(
      output.renditions,
      ElementsAre(VideoSettings{.height = 720, .quality = 20, .speed = Speed::fast},
                  VideoSettings{.codec = Codec::h264, .height = 360, .quality = 20, .speed = Speed::fast}));
  EXPECT_EQ(resolve(R"("video": {"rate_control": "cbr"})").renditions.at(0),
            (VideoSettings{.height = 720, .bitrate_kbps = 3000, .rate_control = RateControl::cbr}));
}

TEST(Preset, AnOutputsRenditionsReplaceTheListAndWinOverItsVideo) {
  EXPECT_THAT(
      resolve(R"("renditions": [{"height": 240, "quality": 30}], "video": {"quality": 20})").renditions,
      ElementsAre(VideoSettings{.height = 240, .quality = 30}));
  EXPECT_THAT(resolve(R"("renditions": [])").renditions, testing::IsEmpty());
}

TEST(Preset, ADefaultThatIsSpeltOutOverrides) {
  const Output output =
      resolve(R"("video": {"codec": "auto"}, "audio": {"codec": "auto"}, "subtitles": true)");
  EXPECT_EQ(output.video.codec, Codec::automatic);
  EXPECT_EQ(output.renditions.at(1).codec, Codec::automatic);
  EXPECT_EQ(output.audio, (AudioSettings{AudioCodec::automatic, std::vector{1U}, 2, 96}));
  EXPECT_TRUE(output.subtitles);
}

TEST(Preset, AudioSettingsThatAnOverrideRulesOutAreDropped) {
  EXPECT_EQ(resolve(R"("audio": {"codec": "copy"})").audio,
            (AudioSettings{AudioCodec::copy, std::vector{1U}}));
  EXPECT_EQ(resolve(R"("audio": {"codec": "none"})").audio, AudioSettings{AudioCodec::none});

  const std::string copies = R"({"audio": {"codec": "copy"}})";
  EXPECT_EQ(resolve(R"("audio": {"channels": 1})", copies).audio, AudioSettings{.channels = 1});
  EXPECT_EQ(resolve(R"("audio": {"tracks": [2]})", copies).audio,
            (AudioSettings{AudioCodec::copy, std::vector{2U}}));
  EXPECT_EQ(resolve(R"("audio": {"tracks": [2]})", R"({"audio": {"codec": "none"}})").audio,
            AudioSettings{.tracks = std::vector{2U}});
}

TEST(Preset, ACopyDropsItsEncodingButNotItsFilters) {
  const std::string copy = R"("video": {"codec": "copy"})";
  EXPECT_EQ(resolve(copy).video, VideoSettings{Codec::copy});
  EXPECT_THAT(resolve(copy).renditions, testing::IsEmpty());
  EXPECT_EQ(resolve(copy, R"({"video": {"quality": 20, "crop": {"top": 2}}})").video,
            (VideoSettings{.codec = Codec::copy, .crop = Crop{.top = 2}}));
}

TEST(Preset, AResolvedOutputReadsBackWithoutIt) {
  const Output output = resolve(R"("video": {"quality": 20})");
  EXPECT_EQ(must(parse_as<Output>(print(to_json(output)))), output);
}

TEST(Preset, AnUnknownNameListsTheKnownOnes) {
  const json::value job =
      must(parse(R"({"input": "a", "outputs": [{"path": "b.mp4"}, {"path": "c.mp4", "preset": "phone"}]})"));
  const Error error = error_of(decode(job, Job{}, Presets{{"web", {}}, {"archive", {}}}));
  EXPECT_EQ(error.code, "unknown_preset");
  EXPECT_EQ(error.field, "/outputs/1/preset");
  EXPECT_THAT(error.message, testing::ContainsRegex("phone.*archive, web"));
}

}  // namespace
}  // namespace tidepool::wire
