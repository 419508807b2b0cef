#include "api/cli/command_line/command_line.h"

#include <set>

#include <gmock/gmock.h>

#include "api/cli/manual/manual.h"
#include "tests/support/service/scratch.h"

namespace tidepool::cli {
namespace {

using test::error_of;
using test::must;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

using Words = std::vector<std::string>;

Words words_of(std::string_view text) {
  std::istringstream stream{std::string{text}};
  return {std::istream_iterator<std::string>{stream}, {}};
}

Result<CommandLine> parse(std::string_view text) { return parse_command_line(words_of(text)); }

TEST(CommandLine, FlagsAndNamesComeInAnyOrder) {
  const CommandLine line = must(parse(
      "submit --height=720 plan --priority -5 [a,b] --label a=1 --wait --wait --label b= - -- --fit -x"));
  EXPECT_EQ(line.action, CliAction::submit);
  EXPECT_THAT(line.job.files, ElementsAre("plan", "[a,b]", "-", "--fit", "-x"));
  EXPECT_EQ(line.job.video.at("height"), "720");
  EXPECT_EQ(line.job.priority, "-5");
  EXPECT_THAT(line.job.labels, ElementsAre("a=1", "b="));
  EXPECT_TRUE(line.wait);
  EXPECT_FALSE(line.job.fit);
  EXPECT_EQ(must(parse("serve --input-hosts a --input-hosts b,c")).serve.values.at("input_hosts"), "a,b,c");
}

TEST(CommandLine, AnErrorGivesAdviceAndQuotesNoValue) {
  for (const auto& [text, advice] : std::vector<std::pair<std::string, std::string>>{
           {"", "--help"},
           {"transcod", "transcode"},
           {"convert", "--help"},
           {"--url=hush jobs", "--help"},
           {"serve --store hush --store hush", "--store"},
           {"plan --height 1 --height=hush", "--height"},
           {"plan a b --height", "--height N"},
           {"plan --fit=hush", "--fit"},
           {"plan --look hush", "--look"},
           {"plan --b_frames hush", "--b-frames"},
           {"plan -hush", " --"},
           {"submit --budget hush", "transcode"},
           {"jobs --token hush", "--token-file"},
           {"jobs --token hush", "TIDEPOOL_TOKEN"},
           {"serve --webhook-secret=hush", "--webhook-secret-file"},
           {"top hush", "top"},
           {"cancel", "ID"},
           {"cancel a hush", "ID"},
       }) {
    const Error error = error_of(parse(text));
    EXPECT_EQ(error.code, "invalid_setting") << text;
    EXPECT_THAT(error.message, AllOf(HasSubstr(advice), Not(HasSubstr("hush"))));
  }
}

TEST(CommandLine, HelpIsAskedForInSeveralWays) {
  for (const char* text : {"cancel --help", "cancel -h", "help cancel", "cancel a --help --nonsense"}) {
    const CommandLine line = must(parse(text));
    EXPECT_EQ(line.action, CliAction::help) << text;
    EXPECT_EQ(line.topic->name, "cancel");
  }
  EXPECT_EQ(must(parse("--help")).topic, nullptr);
  EXPECT_EQ(must(parse("--version")).action, CliAction::version);
}

/// Checks that the help fits 80 columns and that its examples parse. Returns the examples' actions.
std::vector<CliAction> check_help(const std::string& help) {
  std::vector<CliAction> shown;
  std::istringstream lines{help};
  for (std::string text; std::getline(lines, text);) {
    EXPECT_LE(text.size(), 80U) << text;
    if (text.starts_with("  tidepool ")) {
      const CommandLine line = must(parse(text.substr(11)));
      EXPECT_TRUE(line.job.files.empty() || validate(must(job_from(line.job)))) << text;
      EXPECT_TRUE(limits_from(line.budget)) << text;
      shown.push_back(line.action);
    }
  }
  EXPECT_THAT(shown, Not(testing::IsEmpty())) << help;
  return shown;
}

TEST(Help, FitsEightyColumnsAndHasExamplesThatParse) {
  check_help(help_for(the_program(), 80));
  for (const Subcommand& command : the_program().commands) {
    EXPECT_THAT(check_help(help_for(command, 80)), testing::Each(command.action));
  }
}

TEST(Help, TheDocsNameEachFlagAndNoOther) {
  const std::string page = test::contents_of(TIDEPOOL_CONFIGS "/../docs/reference/cli.md");
  std::set<std::string> known{"--version"};
  for (const Subcommand& command : the_program().commands) {
    std::set<std::string> names;
    for (const Flag* flag : command.all_flags()) {
      EXPECT_TRUE(names.insert(flag->name).second) << flag->name;
      if (command.action != CliAction::serve) {
        EXPECT_THAT(page, ContainsRegex('`' + flag->name + "[` ]"));
      }
    }
    known.merge(names);
  }
  for (std::size_t at = page.find("`--"); at != std::string::npos; at = page.find("`--", at + 1)) {
    const std::string name = page.substr(at + 1, page.find_first_of("` ", at + 1) - at - 1);
    EXPECT_TRUE(name == "--" || known.contains(name)) << name;
  }
}

}  // namespace
}  // namespace tidepool::cli
