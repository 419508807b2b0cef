#include "api/cli/options/presets.h"

#include <gmock/gmock.h>

#include "tests/support/service/scratch.h"

namespace tidepool::cli {
namespace {

using test::error_of;
using test::must;
using testing::HasSubstr;

TEST(Presets, EveryFileInConfigsIsValidAndBuiltIn) {
  std::size_t files = 0;
  const wire::Presets built_in = must(presets_from({}));
  for (const auto& entry : std::filesystem::directory_iterator{TIDEPOOL_CONFIGS "/presets"}) {
    ++files;
    const wire::Preset& preset = built_in.at(entry.path().stem());
    EXPECT_EQ(preset.settings, must(wire::parse_preset(test::contents_of(entry))).settings);
    EXPECT_TRUE(preset.built_in);
    EXPECT_NE(preset.description, "");
  }
  EXPECT_EQ(built_in.size(), files);
}

TEST(Presets, AFolderAddsAndReplacesByName) {
  const test::ScratchFolder folder;
  folder.write("web-720p.json", R"({"video": {"quality": 30}})");
  folder.write("Phone.JSON", "\xEF\xBB\xBF{\r\n\"description\": \"Small\",\r\n\"subtitles\": false}\r\n");
  folder.write("._web-720p.json", "not JSON");
  folder.write("notes.txt", "not JSON");
  const wire::Presets presets = must(presets_from(folder.path()));
  EXPECT_EQ(presets.size(), wire::built_in_presets().size() + 1);
  EXPECT_EQ(presets.at("web-720p").settings, Output{.video = {.quality = 30}});
  EXPECT_FALSE(presets.at("web-720p").built_in);
  EXPECT_EQ(presets.at("Phone").description, "Small");
  EXPECT_FALSE(presets.at("Phone").settings.subtitles);
  EXPECT_EQ(presets.at("web-1080p").settings.video.resolution, 1080U);
}

TEST(Presets, AnErrorNamesTheFileAndThePosition) {
  const test::ScratchFolder folder;
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{\r\n  \"video\": {},\r\n}", "line 3, column 1"},
           {R"({"path": "a.mp4"})", "/path"},
           {R"({"audio": {"channels": "two"}})", "/audio/channels"},
           {R"({"video": {"lookahead": 900}})", "/video/lookahead"},
           {R"({"renditions": [{}, {"height": 1}]})", "/renditions/1/height"},
           {"", "JSON"},
       }) {
    const std::filesystem::path file = folder.write("mine.json", text);
    const Error error = error_of(presets_from(folder.path()));
    EXPECT_EQ(error.code, "invalid_setting");
    EXPECT_THAT(error.message, testing::AllOf(testing::StartsWith(file.native() + ": "), HasSubstr(cause)));
  }
  EXPECT_THAT(error_of(presets_from(folder / "none")).message,
              HasSubstr(std::generic_category().message(ENOENT)));
  EXPECT_THAT(error_of(presets_from(folder / "mine.json")).message,
              HasSubstr(std::generic_category().message(ENOTDIR)));
}

}  // namespace
}  // namespace tidepool::cli
