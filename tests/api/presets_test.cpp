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
  EXPECT_EQ(presets.at("web-1080p").settings.video.height, 1080U);
}

TEST(Presets, ABrokenFileIsNamedWithThePlaceInIt) {
  const test::ScratchFolder folder;
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{\r\n  \"video\": {},\r\n}", "malformed JSON at line 3, column 1"},
           {R"({"path": "a.mp4"})", R"(at /path: unknown field "path")"},
           {R"({"audio": {"channels": "two"}})", "/audio/channels must be a whole number"},
           {R"({"video": {"lookahead": 900}})", "at /video/lookahead: lookahead must be from 0 to 250"},
           {R"({"renditions": [{}, {"height": 1}]})", "at /renditions/1/height: height must be from 2"},
           {"", "expected a JSON document"},
       }) {
    const std::filesystem::path file = folder.write("mine.json", text);
    const Error error = error_of(presets_from(folder.path()));
    EXPECT_EQ(error.code, "invalid_setting");
    EXPECT_THAT(error.message, testing::StartsWith(file.native() + ": " + cause));
  }
  EXPECT_THAT(error_of(presets_from(folder / "none")).message, HasSubstr("No such file"));
  EXPECT_THAT(error_of(presets_from(folder / "mine.json")).message, HasSubstr("Not a directory"));
}

}  // namespace
}  // namespace tidepool::cli
