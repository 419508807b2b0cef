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
  EXPECT_EQ(line.action, Action::submit);
  EXPECT_THAT(line.job.files, ElementsAre("plan", "[a,b]", "-", "--fit", "-x"));
  EXPECT_EQ(line.job.video.at("height"), "720");
  EXPECT_EQ(line.job.priority, "-5");
  EXPECT_THAT(line.job.labels, ElementsAre("a=1", "b="));
  EXPECT_TRUE(line.wait);
  EXPECT_FALSE(line.job.fit);
  EXPECT_EQ(must(parse("serve --input-hosts a --input-hosts b,c")).serve.values.at("input_hosts"), "a,b,c");
}

TEST(CommandLine, AFaultGetsAdviceAndRepeatsNoValue) {
  for (const auto& [text, advice] : std::vector<std::pair<std::string, std::string>>{
           {"", "give a command"},
           {"transcod", "did you mean transcode?"},
           {"convert", "lists the commands"},
           {"--url=hush jobs", "a command comes before its flags"},
           {"serve --store hush --store hush", "--store is given twice"},
           {"plan --height 1 --height=hush", "--height is given twice"},
           {"plan a b --height", "--height needs a value, as in --height N"},
           {"plan --fit=hush", "--fit takes no value"},
           {"plan --look hush", "unknown flag --look"},
           {"plan --b_frames hush", "did you mean --b-frames?"},
           {"plan -hush", "after --"},
           {"submit --budget hush", "transcode has it, but submit does not"},
           {"jobs --token hush", "give --token-file or TIDEPOOL_TOKEN"},
           {"serve --webhook-secret=hush", "--webhook-secret-file"},
           {"top hush", "only flags"},
           {"cancel", "needs a job's ID"},
           {"cancel a hush", "one ID"},
       }) {
    const Error error = error_of(parse(text));
    EXPECT_EQ(error.code, "invalid_setting") << text;
    EXPECT_THAT(error.message, AllOf(HasSubstr(advice), Not(HasSubstr("hush"))));
  }
}

TEST(CommandLine, HelpIsAskedForInSeveralWays) {
  for (const char* text : {"cancel --help", "cancel -h", "help cancel", "cancel a --help --nonsense"}) {
    const CommandLine line = must(parse(text));
    EXPECT_EQ(line.action, Action::help) << text;
    EXPECT_EQ(line.topic->name, "cancel");
  }
  EXPECT_EQ(must(parse("--help")).topic, nullptr);
  EXPECT_EQ(must(parse("--version")).action, Action::version);
}

/// The commands that it shows, each of which must parse.
std::vector<Action> check_help(const std::string& help) {
  std::vector<Action> shown;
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
  for (const Command& command : the_program().commands) {
    EXPECT_THAT(check_help(help_for(command, 80)), testing::Each(command.action));
  }
}

TEST(Help, TheDocsNameEachFlagAndNoOther) {
  const std::string page = test::contents_of(TIDEPOOL_CONFIGS "/../docs/cli.md");
  std::set<std::string> known{"--version"};
  for (const Command& command : the_program().commands) {
    std::set<std::string> names;
    for (const Flag* flag : command.all_flags()) {
      EXPECT_TRUE(names.insert(flag->name).second) << flag->name;
      if (command.action != Action::serve) {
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
