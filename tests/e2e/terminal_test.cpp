// The program as a terminal and a shell see it.
#include "tests/e2e/terminal.h"

#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;

const fs::path manual = fs::path{TIDEPOOL_PROGRAM}.parent_path() / "manual";
const std::string erase_line = "\r\x1b[K";

class OnATerminal : public EndToEnd {};

/// The text between each erase of the line and the next.
Words bars_in(const std::string& output) {
  Words bars;
  for (std::size_t at = output.find(erase_line), next = 0; at != std::string::npos; at = next) {
    at += erase_line.size();
    if (next = output.find(erase_line, at); next != std::string::npos) {
      bars.push_back(output.substr(at, next - at));
    }
  }
  return bars;
}

TEST_F(OnATerminal, TheBarFitsAndCtrlCLeavesNothingButOneLine) {
  add_long_clip();
  fs::create_directory(media / "out");
  media.write("job.json", job_json("long.mkv", "out/a.mp4", slow_video));
  Terminal terminal{80};
  Process process{terminal.launcher() + Words{TIDEPOOL_PROGRAM, "transcode", "--job", "job.json"},
                  media.path()};
  ASSERT_TRUE(terminal.shows(" fps  ", process)) << terminal.output();
  ASSERT_TRUE(terminal.shows(" left  memory ", process)) << terminal.output();
  EXPECT_THAT(bars_in(terminal.output()), testing::Each(testing::SizeIs(testing::Lt(80U))));

  terminal.resize(34, 24);
  ASSERT_TRUE(terminal.shows(" left" + erase_line, process)) << terminal.output();
  EXPECT_THAT(bars_in(terminal.output()).back(),
              testing::MatchesRegex(R"(\[[#-]{10}\] +[0-9]+%  [0-9:]+ left)"));

  terminal.type("\x03");
  EXPECT_EQ(process.wait().status, 1);
  const std::string& output = terminal.output();
  EXPECT_THAT(output.substr(output.rfind(erase_line) + erase_line.size()),
              testing::MatchesRegex("tidepool: [a-z ]+ \\[cancelled\\]\r\n"));
  EXPECT_THAT(files_in("out"), IsEmpty());
  EXPECT_TRUE(terminal.echoes_lines());
}

TEST_F(OnATerminal, TheSummaryTakesTheBarsPlaceAndADumbTerminalGetsNoBar) {
  for (const std::string kind : {"xterm", "dumb"}) {
    Terminal terminal{80};
    const Words job{"env",      "TERM=" + kind, TIDEPOOL_PROGRAM, "transcode",
                    "clip.mkv", kind + ".mp4",  "--speed",        "ultrafast"};
    EXPECT_EQ(run(terminal.launcher() + job).status, 0);
    EXPECT_THAT(terminal.output(), HasSubstr((kind == "dumb" ? "" : erase_line) + kind + ".mp4: 50 frames"));
    EXPECT_EQ(terminal.output().find('\x1b') == std::string::npos, kind == "dumb");
  }
}

TEST_F(OnATerminal, TheManPageIsCleanAndHasEveryCommandsFlags) {
  if (run({"sh", "-c", "command -v groff"}).status != 0) {
    GTEST_SKIP() << "groff is not installed";
  }
  const Exit page = run({"groff", "-man", "-ww", "-Tascii", "-P-cbou", manual / "tidepool.1"});
  EXPECT_EQ(page.err, "");
  for (const char* words :
       {"tidepool submit IN OUT...", "--idempotency-key KEY", "--lookahead N", "--max-jobs N",
        "TIDEPOOL_TOKEN", "tidepool jobs --state queued,running", "EXIT STATUS"}) {
    EXPECT_THAT(page.out, HasSubstr(words));
  }
}

struct Shell {
  std::string name;
  /// Starts the shell without the user's settings.
  Words command;
  std::string set_up;
};

class Completion : public EndToEnd, public testing::WithParamInterface<Shell> {};

TEST_P(Completion, TabCompletesCommandsFlagsValuesAndFiles) {
  if (run({"sh", "-c", "command -v " + GetParam().name}).status != 0) {
    GTEST_SKIP() << GetParam().name << " is not installed";
  }
  media.write("my films/a.mkv", "");
  media.write("my file", "");
  // A fake `tidepool` that records the arguments that the shell completed.
  const fs::path recorder =
      state.write("bin/tidepool", "#!/bin/sh\nprintf '%s|' \"$@\" >typing; mv typing typed\n");
  fs::permissions(recorder, fs::perms::owner_all);
  Terminal terminal{200};
  const Words environment{"env",
                          "-i",
                          "TERM=xterm",
                          "HOME=" + state.path().native(),
                          "MANUAL=" + manual.native(),
                          "PATH=" + recorder.parent_path().native() + ':' + std::getenv("PATH")};
  Process shell{terminal.launcher() + environment + GetParam().command, media.path()};
  terminal.type(GetParam().set_up + '\n');
  for (const auto& [keys, words] : std::vector<std::pair<std::string, std::string>>{
           {"tra\tcl\t", "transcode|clip.mkv|"},
           {"plan --looka\t", "plan|--lookahead"},
           {"submit --codec he\t--engine=so\t", "submit|--codec|hevc|--engine=software|"},
           {"jobs --state can\t--al\t", "jobs|--state|cancelled|--all|"},
           {"serve --role wo\t--media-root my\t", "serve|--role|worker|--media-root|my films"},
           {"top --token-file cl\t--on\t", "top|--token-file|clip.mkv|--once|"},
           {"plan --height cl\t", "plan|--height|cl|"},
           {"cancel cl\t", "cancel|cl|"},
           {"top --looka\t", "top|--looka|"},
       }) {
    // While a command runs, the terminal itself would take the keys, so wait until the shell reads them.
    ASSERT_TRUE(eventually([&] { return terminal.output(), !terminal.echoes_lines() || !shell.running(); }));
    terminal.type("tidepool " + keys + '\n');
    ASSERT_TRUE(
        eventually([&] { return terminal.output(), fs::exists(media / "typed") || !shell.running(); }));
    EXPECT_THAT(contents_of(media / "typed"), testing::StartsWith(words)) << keys;
    fs::remove(media / "typed");
  }
}

INSTANTIATE_TEST_SUITE_P(
    Shells, Completion,
    testing::Values(
        Shell{"bash", {"bash", "--norc", "-i"}, R"(source "$MANUAL/tidepool")"},
        Shell{"zsh", {"zsh", "-f", "-i"}, R"(fpath=("$MANUAL" $fpath); autoload compinit; compinit -uD)"},
        Shell{"fish", {"fish", "--no-config", "-i"}, R"(source "$MANUAL/tidepool.fish")"}),
    [](const auto& shell) { return shell.param.name; });

}  // namespace
}  // namespace tidepool::test
