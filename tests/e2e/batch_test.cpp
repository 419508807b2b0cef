// `tidepool batch`.
#include <csignal>

#include <tidepool/pool/budget.h>

#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class Batch : public EndToEnd {
 protected:
  using States = std::map<std::string, std::string>;

  void add_clips(const Words& names) const {
    for (const std::string& name : names) {
      fs::create_directories((media / name).parent_path());
      fs::copy_file(media / "clip.mkv", media / name);
    }
  }

  static Words command(const Words& arguments, const std::string& output_dir = "out") {
    return Words{TIDEPOOL_PROGRAM, "batch", "--output-dir", output_dir,
                 "--format",       "mp4",   "--engine",     "software"} +
           arguments;
  }
  [[nodiscard]] Exit batch(const Words& arguments, const std::string& output_dir = "out") const {
    return run(command(arguments + Words{"--speed", "ultrafast", "--json"}, output_dir));
  }

  /// Each input's state, or the code of its error.
  static States states_in(const Exit& exit) {
    States states;
    const Json summary = json_of(exit);
    for (const Json& file : summary.at("files").as_array()) {
      states[text_at(file, "/input")] = text_at(file, file.at("error").is_null() ? "/state" : "/error/code");
    }
    return states;
  }

  /// Every file and link beneath a folder, hidden ones included.
  [[nodiscard]] Words tree_of(const std::string& folder) const {
    Words names;
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{media / folder, absent}) {
      if (!entry.is_directory()) {
        names.push_back(entry.path().lexically_relative(media / folder));
      }
    }
    return names;
  }

  /// The workers of a batch that have an output open in `out`.
  [[nodiscard]] std::vector<pid_t> writers_of(const Process& process) const {
    std::vector<pid_t> writers = process.children();
    std::erase_if(writers, [&](pid_t worker) {
      std::error_code gone;
      for (fs::directory_iterator fd{"/proc/" + std::to_string(worker) + "/fd", gone};
           !gone && fd != fs::directory_iterator{}; fd.increment(gone)) {
        if (std::error_code closed; fs::read_symlink(*fd, closed).parent_path() == media / "out") {
          return false;
        }
      }
      return true;
    });
    return writers;
  }

  /// These make `long.mkv` take far longer than any test waits, and a short clip a moment.
  const Words slow_flags{"--speed", "slow", "--lookahead", "5", "--threads", "1", "--json"};
};

TEST_F(Batch, KeepsTheTreeGoesOnPastAFailureAndSkipsWhatIsDone) {
  add_clips({"in/a.mkv", "in/deep/er/b.MOV", "in/no-extension", "in/.hidden.mkv", "in/.trash/c.mkv"});
  for (const char* name : {"in/a.srt", "in/a.dat", "in/broken.mp4"}) {
    media.write(name, "These are not the frames you are looking for.\n");
  }
  fs::create_directory_symlink(media / "in", media / "in/loop");
  const Words arguments{"in", "missing.mkv", "--resolution", "120p"};
  const Exit first = batch(arguments);
  EXPECT_EQ(first.status, 1);
  EXPECT_THAT(first.err, HasSubstr("[batch_failed]"));
  States expected{{"in/a.dat", "ignored"},           {"in/a.mkv", "succeeded"},
                  {"in/a.srt", "ignored"},           {"in/broken.mp4", "input_not_media"},
                  {"in/deep/er/b.MOV", "succeeded"}, {"in/loop", "ignored"},
                  {"in/no-extension", "succeeded"},  {"missing.mkv", "input_not_found"}};
  EXPECT_EQ(states_in(first), expected);
  EXPECT_EQ(number_at(json_of(first), "/succeeded"), 3U);
  EXPECT_THAT(tree_of("out"), UnorderedElementsAre("a.mp4", "deep/er/b.mp4", "no-extension.mp4"));
  EXPECT_EQ(probe("out/deep/er/b.mp4", "height,nb_read_frames"), "120,50");

  fs::remove(media / "in/broken.mp4");
  fs::resize_file(media / "out/deep/er/b.mp4", 0);
  const auto made = fs::last_write_time(media / "out/a.mp4");
  const Exit second = run(command({"in", "--speed", "ultrafast"}));
  EXPECT_EQ(second.status, 0) << second.err;
  EXPECT_THAT(second.out,
              testing::ContainsRegex("^out/deep/er/b.mp4: 50 frames.*1 converted, 2 skipped, 0 failed"));
  EXPECT_EQ(fs::last_write_time(media / "out/a.mp4"), made);

  const Exit third = run(command({"in/a.mkv", "--speed", "ultrafast", "--overwrite", "--quiet"}));
  EXPECT_EQ(third.out + third.err, "");
  EXPECT_EQ(probe("out/a.mp4", "height"), "240");
}

TEST_F(Batch, SourcesWithOneStemGetNamesOfTheirOwn) {
  add_clips({"x/a.mov", "x/a.mkv", "y/caf\xE9 100%.mkv", "b.mkv", "z/b.mkv"});
  const Exit exit = batch({"x", "y/", "b.mkv", "./b.mkv", "z/b.mkv", "--end", "0.2"});
  EXPECT_EQ(exit.status, 1);
  EXPECT_EQ(states_in(exit).at("z/b.mkv"), "output_conflict");
  EXPECT_EQ(number_at(json_of(exit), "/failed"), 1U) << exit.err;
  EXPECT_THAT(tree_of("out"),
              UnorderedElementsAre("x/a.mov.mp4", "x/a.mkv.mp4", "y/caf\xE9 100%.mp4", "b.mp4"));
}

TEST_F(Batch, NeverReplacesASource) {
  add_clips({"in/a.mkv", "in/a.mp4", "in/b.mkv", "in/c.mkv"});
  const std::string original = contents_of(media / "clip.mkv");
  const Exit in_place = batch({"in", "--overwrite", "--end", "0.2"}, "in");
  EXPECT_EQ(states_in(in_place), (States{{"in/a.mkv", "output_conflict"},
                                         {"in/a.mp4", "output_conflict"},
                                         {"in/b.mkv", "succeeded"},
                                         {"in/c.mkv", "succeeded"}}));
  const Exit again = batch({"in"}, "in");
  EXPECT_EQ(again.status, 0) << again.err;
  EXPECT_EQ(number_at(json_of(again), "/skipped"), 6U);

  fs::create_directory(media / "links");
  fs::create_symlink("../in/c.mkv", media / "links/a.mp4");
  fs::create_hard_link(media / "in/a.mkv", media / "links/c.mp4");
  EXPECT_EQ(states_in(batch({"in/a.mkv", "in/c.mkv", "--overwrite"}, "links")),
            (States{{"in/a.mkv", "output_conflict"}, {"in/c.mkv", "output_conflict"}}));
  fs::create_directory_symlink("in", media / "alias");
  EXPECT_EQ(number_at(json_of(batch({"in/a.mkv", "in/a.mp4", "--overwrite"}, "alias")), "/failed"), 2U);
  for (const char* source : {"in/a.mkv", "in/a.mp4", "in/b.mkv", "in/c.mkv"}) {
    EXPECT_TRUE(contents_of(media / source) == original) << source;
  }
}

TEST_F(Batch, ItsOwnOutputsDoNotBecomeSources) {
  add_clips({"in/a.mkv"});
  for (int pass = 0; pass < 2; ++pass) {
    EXPECT_EQ(states_in(batch({"in", "--overwrite", "--end", "0.2"}, "in/out")),
              (States{{"in/a.mkv", "succeeded"}}));
  }
  fs::remove_all(media / "in/out");
  const Words ladder{"batch", "in", "--output-dir", "in", "--format", ".m3u8", "--end", "0.2", "--json"};
  EXPECT_EQ(states_in(tidepool(ladder)), (States{{"in/a.mkv", "succeeded"}}));
  EXPECT_EQ(states_in(tidepool(ladder)), (States{{"in/a.mkv", "skipped"}, {"in/a.m3u8", "ignored"}}));
}

TEST_F(Batch, AWrongFlagIsBadUsageAndAMisfitIsStatusThree) {
  media.write("file", "");
  for (const Words& wrong : {Words{"batch", "clip.mkv", "--format", "mp4"},
                             Words{"batch", "clip.mkv", "--output-dir", "out", "--format", "txt"},
                             Words{"batch", "clip.mkv", "--output-dir", "file", "--format", "mp4"}}) {
    EXPECT_EQ(tidepool(wrong).status, 2);
  }
  for (const Words& flags :
       {Words{"--b-frames", "99"}, Words{"--max-jobs", "0"}, Words{"--renditions", "360"}}) {
    const Exit exit = batch(Words{"clip.mkv"} + flags);
    EXPECT_EQ(exit.status, 2);
    EXPECT_THAT(exit.err, HasSubstr(flags.front()));
  }
  const Exit misfit = batch({"clip.mkv", "--budget", "20MiB"});
  EXPECT_EQ(misfit.status, 3);
  EXPECT_EQ(states_in(misfit), (States{{"clip.mkv", "budget_too_small"}}));
  EXPECT_FALSE(fs::exists(media / "out"));
}

TEST_F(Batch, FilesWaitForEachOthersMemoryAndForThatOfOtherPrograms) {
  add_clips({"in/a.mkv", "in/b.mkv", "in/c.mkv"});
  const Bytes floor{number_at(json_of(tidepool({"plan", "clip.mkv", "a.mp4", "--engine", "software",
                                                "--speed", "ultrafast", "--json"})),
                              "/memory/host/floor_bytes")};
  const Bytes limit = floor + mib(20);
  Budget shared = must(Budget::open("shared", {limit}));
  std::optional<Reservation> held = must(shared.reserve({"another program", {Domain::host(), limit}}));
  const Words flags{"in", "--budget-name", "shared", "--max-jobs", "3"};
  EXPECT_EQ(states_in(batch(flags + Words{"--wait-timeout", "0"})).at("in/a.mkv"), "budget_busy");

  Process process{command(flags + Words{"--speed", "ultrafast", "--json"}), media.path()};
  ASSERT_TRUE(process.prints("waiting for memory")) << process.err();
  EXPECT_THAT(process.children(), IsEmpty());
  held.reset();
  std::size_t most_workers = 0;
  ASSERT_TRUE(eventually([&] {
    most_workers = std::max(most_workers, process.children().size());
    return !process.running();
  }));
  EXPECT_EQ(most_workers, 1U);
  EXPECT_EQ(number_at(json_of(process.wait()), "/succeeded"), 3U) << process.err();

  const Exit impatient = batch(flags + Words{"--wait-timeout", "0", "--overwrite"});
  EXPECT_EQ(number_at(json_of(impatient), "/succeeded"), 3U) << impatient.err;
}

TEST_F(Batch, ACrashCostsOnlyItsFile) {
  add_long_clip();
  fs::create_directory(media / "out");
  Process process{command(Words{"long.mkv", "clip.mkv", "--max-jobs", "1"} + slow_flags), media.path()};
  std::vector<pid_t> writers;
  // The probe also opens a file there for a moment, so the worker must be seen twice.
  ASSERT_TRUE(eventually([&] {
    const std::vector<pid_t> before = std::exchange(writers, writers_of(process));
    return (!writers.empty() && writers == before) || !process.running();
  }));
  ASSERT_EQ(writers.size(), 1U) << process.err();
  ::kill(writers.front(), SIGKILL);
  const Exit exit = process.wait();
  EXPECT_EQ(exit.status, 1);
  EXPECT_EQ(states_in(exit), (States{{"long.mkv", "worker_crashed"}, {"clip.mkv", "succeeded"}}));
  EXPECT_THAT(tree_of("out"), UnorderedElementsAre("clip.mp4"));
}

TEST_F(Batch, RunsFilesSideBySideAndLeavesNothingWhenItIsStopped) {
  add_long_clip();
  fs::copy_file(media / "long.mkv", media / "longer.mkv");
  fs::create_directory(media / "out");
  for (const int signal : {SIGINT, SIGKILL}) {
    Process process{command(Words{"long.mkv", "longer.mkv", "clip.mkv", "--max-jobs", "2"} + slow_flags),
                    media.path()};
    std::vector<pid_t> writers;
    ASSERT_TRUE(
        eventually([&] { return (writers = writers_of(process)).size() == 2 || !process.running(); }));
    process.signal(signal);
    const Exit exit = process.wait();
    if (signal == SIGINT) {
      EXPECT_EQ(exit.status, 1);
      EXPECT_EQ(number_at(json_of(exit), "/cancelled"), 3U) << exit.err;
    }
    for (const pid_t worker : writers) {
      EXPECT_TRUE(eventually([&] {
        std::error_code gone;
        return fs::read_symlink("/proc/" + std::to_string(worker) + "/exe", gone).empty();
      }));
    }
    EXPECT_THAT(tree_of("out"), IsEmpty());
  }
}

TEST_F(Batch, ASeriesReplacesNoSourceOrOverlay) {
  add_clips({"b/a.mkv"});
  const auto make_series = [&](const Words& more) {
    return states_in(tidepool(Words{"batch", "b/a.mkv", "--output-dir", "b", "--format", "png",
                                    "--every-seconds", "1", "--engine", "software", "--overwrite", "--json"} +
                              more))["b/a.mkv"];
  };
  ASSERT_EQ(make_series({}), "succeeded");
  fs::copy_file(media / "b/a-0001.png", media / "logo.png");
  fs::create_symlink("../logo.png", media / "b/a-0003.png");
  fs::create_symlink("b/a-0002.png", media / "direct.png");
  fs::create_symlink("b/a-0003.png", media / "indirect.png");
  for (const Words& more : std::vector<Words>{{"b/a-0002.png"},
                                              {"./b/../b/a-0003.png"},
                                              {"direct.png"},
                                              {"indirect.png"},
                                              {"--overlay", "b/a-0002.png"}}) {
    EXPECT_EQ(make_series(more), "output_conflict") << more.back();
    EXPECT_TRUE(fs::is_symlink(media / "b/a-0003.png"));
  }
  EXPECT_EQ(make_series({"--overlay", "logo.png"}), "succeeded");
}

}  // namespace
}  // namespace tidepool::test
