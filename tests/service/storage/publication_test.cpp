#include "service/pipeline/storage/publication.h"

#include <csignal>
#include <map>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "service/pipeline/output/dash_layout.h"
#include "service/pipeline/output/destinations.h"
#include "service/pipeline/output/hls_layout.h"
#include "service/pipeline/storage/conflicts.h"
#include "service/pipeline/storage/staged_file.h"
#include "tests/service/storage/package_folders.h"
#include "tests/service/storage/staging.h"

namespace tidepool::pipeline {
namespace {

namespace fs = std::filesystem;
using TempPart = Destination::TempPart;
/// Each file's text by its path. A folder that is empty has the text "folder".
using Tree = std::map<std::string, std::string>;

const std::string comment = "#EXTM3U\n# Tidepool earlier folders, version 1: ";
const std::string old_playlist = comment + "00000009\nshow-0000000a/video0.m3u8\n";
const std::string new_playlist = "#EXTM3U\nshow-0000000b/video0.m3u8\n";

const Tree before{{"b.mp4", "old"},
                  {"show.m3u8", old_playlist},
                  {"show-00000009/video0.m3u8", "older"},
                  {"show-00000009/video0-00001.m4s", "older"},
                  {"show-0000000a/video0.m3u8", "old"},
                  {"show-0000000a/video0-00001.m4s", "old"}};
const Tree after{{"b.mp4", "new"},
                 {"show.m3u8", comment + "0000000a 00000009\nshow-0000000b/video0.m3u8\n"},
                 {"show-0000000a/video0.m3u8", "old"},
                 {"show-0000000a/video0-00001.m4s", "old"},
                 {"show-0000000b/video0.m3u8", "new"},
                 {"show-0000000b/video0-00001.m4s", "new"},
                 {"x/y/a.mp4", "new"},
                 {"x/show.m3u8", new_playlist},
                 {"x/show-0000000b/video0.m3u8", "new"},
                 {"x/show-0000000b/video0-00001.m4s", "new"}};

Tree tree_of(const test::ScratchFolder& folder) {
  Tree found;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder.path()}) {
    if (!entry.is_directory() || fs::is_empty(entry)) {
      found[entry.path().lexically_relative(folder.path())] =
          entry.is_directory() ? "folder" : test::contents_of(entry);
    }
  }
  return found;
}

/// A job with a file and a ladder that replace others, and a file and a ladder in new folders, all staged.
struct StagedJob {
  StagedJob() {
    for (const auto& [path, text] : before) {
      folder.write(path, text);
    }
    const UniqueFd top{::open(folder.path().c_str(), O_PATH | O_CLOEXEC)};
    for (const Destination& to : destinations) {
      const FolderHistory history =
          to.package == nullptr ? FolderHistory{} : test::must(to.storage->read_history(to, {}));
      folder.write(to.temp_name(TempPart::file),
                   to.package != nullptr ? hls::with_history(new_playlist, history) : "new");
      ReceiptEntry& entry = receipt.emplace_back(ReceiptEntry{*identify(top, to.temp_name(TempPart::file))});
      if (to.package != nullptr) {
        const std::string segments = to.temp_name(TempPart::segments);
        folder.write(segments + "/video0.m3u8", "new");
        folder.write(segments + "/video0-00001.m4s", "new");
        entry.folder = {identify(top, segments)->inode, "0000000b", history.expiring()};
      }
    }
  }

  [[nodiscard]] Tree tree() const { return tree_of(folder); }

  /// Folders that a killed run made cannot be told from anyone else's, and stay.
  [[nodiscard]] Tree files() const {
    Tree found = tree();
    found.erase("x");
    found.erase("x/y");
    return found;
  }

  [[nodiscard]] bool recover() const {
    return test::must(recover_run(job, root, "job", print_receipt(receipt)));
  }

  test::ScratchFolder folder;
  const Job job{.outputs = {{.path = "b.mp4", .overwrite = true},
                            {.path = "show.m3u8", .overwrite = true},
                            {"x/show.m3u8"},
                            {"x/y/a.mp4"}}};
  const Root root = test::must(Root::at(folder.path()));
  const std::vector<Destination> destinations = test::must(destinations_of(job, root, "job"));
  Receipt receipt;
};

/// Recovers as if the publication had begun with outputs in a bucket.
bool resume_after_another_store(const std::vector<Destination>& destinations, const Receipt& receipt) {
  std::vector<StagedOutput> outputs;
  outputs.reserve(destinations.size());
  for (const Destination& to : destinations) {
    outputs.push_back({&to, &receipt.at(to.index)});
  }
  const auto transaction = destinations.front().storage->begin(outputs);
  return test::must(transaction->resume(true)) &&
         transaction->clean_up(Transaction::Ending::published).empty();
}

enum class TraceEnd { killed, finished, untraceable };

/// Starts `work` in a stopped child process that this one traces. Returns 0 if tracing is not possible.
pid_t start_traced(const std::function<void()>& work) {
  const pid_t child = ::fork();
  if (child == 0) {
    if (::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 && ::raise(SIGSTOP) == 0) {
      work();
    }
    ::_exit(0);
  }
  int status = 0;
  if (::waitpid(child, &status, 0) != child || !WIFSTOPPED(status)) {
    return 0;
  }
  ::ptrace(PTRACE_SETOPTIONS, child, nullptr, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
  return child;
}

/// Does `work` in a process that is killed once it has made so many changes to folders.
TraceEnd kill_after(int changes, const std::function<void()>& work) {
  const pid_t child = start_traced(work);
  if (child == 0) {
    return TraceEnd::untraceable;
  }
  int status = 0;
  const std::set<std::uint64_t> changing{SYS_renameat, SYS_renameat2, SYS_linkat, SYS_unlinkat, SYS_mkdirat};
  for (bool changed = false; changes > 0;) {
    ::ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
    if (::waitpid(child, &status, 0) != child || !WIFSTOPPED(status)) {
      return TraceEnd::finished;
    }
    __ptrace_syscall_info call{};
    ::ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call);
    changes -= changed && call.op == PTRACE_SYSCALL_INFO_EXIT && call.exit.is_error == 0 ? 1 : 0;
    changed = call.op == PTRACE_SYSCALL_INFO_ENTRY && changing.contains(call.entry.nr);
  }
  ::kill(child, SIGKILL);
  ::waitpid(child, &status, 0);
  return TraceEnd::killed;
}

/// Does `meanwhile` when `work` has made so many system calls. False if it ended before that.
bool pause_after(int calls, const std::function<void()>& work, const std::function<void()>& meanwhile) {
  const pid_t child = start_traced(work);
  int status = 0;
  for (int stops = 0; stops < 2 * calls; ++stops) {
    ::ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
    if (::waitpid(child, &status, 0) != child || !WIFSTOPPED(status)) {
      return false;
    }
  }
  meanwhile();
  ::ptrace(PTRACE_DETACH, child, nullptr, nullptr);
  ::waitpid(child, &status, 0);
  return true;
}

TEST(Publication, ANodeThatWasPausedWhileRecoveringUndoesNothingOfAnothers) {
  bool paused = true;
  for (int calls = 0; paused; calls += 1 + calls / 64) {
    SCOPED_TRACE(calls);
    const StagedJob staged;
    if (kill_after(3, [&] { (void)publish(staged.destinations, staged.receipt); }) == TraceEnd::untraceable) {
      GTEST_SKIP() << "processes cannot be traced here";
    }
    paused = pause_after(calls, [&] { (void)staged.recover(); }, [&] { EXPECT_TRUE(staged.recover()); });
    EXPECT_EQ(staged.tree(), after);
  }
}

TEST(Publication, ARunThatWasPausedLeavesTheRestWhenAFinishedOutputHasBeenMoved) {
  Tree expected = after;
  expected["x/moved.m3u8"] = expected.extract("x/show.m3u8").mapped();
  bool paused = true;
  for (int calls = 0; paused; calls += 1 + calls / 32) {
    SCOPED_TRACE(calls);
    const StagedJob staged;
    const auto run = [&] { (void)publish(staged.destinations, staged.receipt); };
    if (kill_after(0, run) == TraceEnd::untraceable) {
      GTEST_SKIP() << "processes cannot be traced here";
    }
    paused = pause_after(calls, run, [&] {
      EXPECT_TRUE(resume_after_another_store(staged.destinations, staged.receipt));
      fs::rename(staged.folder / "x/show.m3u8", staged.folder / "x/moved.m3u8");
    });
    EXPECT_EQ(staged.tree(), paused ? expected : after);
  }
}

TEST(Publication, NothingAppearsWhenATemporaryFileHasBeenLost) {
  const StagedJob staged;
  fs::remove(staged.folder / staged.destinations[1].temp_name(TempPart::file));
  EXPECT_EQ(test::error_of(publish(staged.destinations, staged.receipt)).field, "/outputs/1/path");
  EXPECT_EQ(staged.tree(), before);
}

TEST(Publication, PutsEveryOutputInPlaceAndKeepsOnlyThePreviousLadder) {
  const StagedJob staged;
  test::must(publish(staged.destinations, staged.receipt));
  EXPECT_EQ(staged.tree(), after);
  EXPECT_TRUE(staged.recover());
  EXPECT_EQ(staged.tree(), after);
}

TEST(Publication, AKillAtAnyStepEndsWithAllOrNone) {
  std::set<bool> outcomes;
  TraceEnd end = TraceEnd::killed;
  for (int changes = 0; end == TraceEnd::killed; ++changes) {
    SCOPED_TRACE(changes);
    const StagedJob staged;
    end = kill_after(changes, [&] { (void)publish(staged.destinations, staged.receipt); });
    if (end == TraceEnd::untraceable) {
      GTEST_SKIP() << "processes cannot be traced here";
    }
    // The recovery may be killed too.
    kill_after(1 + changes % 3, [&] { (void)staged.recover(); });
    const bool published = staged.recover();
    outcomes.insert(published);
    EXPECT_EQ(staged.files(), published ? after : before);
  }
  EXPECT_EQ(outcomes.size(), 2);
}

TEST(Publication, AKillAtAnyStepOfOneThatFailsLeavesWhatWasThere) {
  Tree expected = before;
  expected["x/y/a.mp4"] = "precious";
  TraceEnd end = TraceEnd::killed;
  for (int changes = 0; end == TraceEnd::killed; ++changes) {
    SCOPED_TRACE(changes);
    const StagedJob staged;
    staged.folder.write("x/y/a.mp4", "precious");
    end = kill_after(changes, [&] { (void)publish(staged.destinations, staged.receipt); });
    if (end == TraceEnd::untraceable) {
      GTEST_SKIP() << "processes cannot be traced here";
    }
    EXPECT_FALSE(staged.recover());
    EXPECT_EQ(staged.tree(), expected);
  }
}

TEST(Publication, AReplacementStaysWhenALaterOneFails) {
  const StagedJob staged;
  fs::remove(staged.folder / "show.m3u8");
  staged.folder.write("show.m3u8/inside", "precious");
  const Error error = test::error_of(publish(staged.destinations, staged.receipt));
  EXPECT_EQ(error.code, "output_unwritable");
  EXPECT_EQ(error.field, "/outputs/1/path");
  EXPECT_FALSE(staged.recover());
  Tree expected = before;
  expected.erase("show.m3u8");
  expected["show.m3u8/inside"] = "precious";
  expected["b.mp4"] = "new";
  EXPECT_EQ(staged.tree(), expected);
}

TEST(Publication, AnOutputThatWasEditedLaterRollsBackNoOther) {
  const StagedJob staged;
  test::must(publish(staged.destinations, staged.receipt));
  staged.folder.write("x/y/a.mp4", "edited");
  EXPECT_FALSE(staged.recover());
  Tree expected = after;
  expected["x/y/a.mp4"] = "edited";
  EXPECT_EQ(staged.tree(), expected);
}

TEST(Publication, WithoutAReceiptOnlyThatJobsTemporaryPartsGo) {
  const StagedJob staged;
  const Tree untouched = staged.tree();
  EXPECT_FALSE(test::must(recover_run(staged.job, staged.root, "another job", "")));
  EXPECT_EQ(staged.tree(), untouched);
  EXPECT_FALSE(test::must(recover(staged.destinations, {})));
  EXPECT_EQ(staged.tree(), before);
}

TEST(Publication, FollowsNoLinkOutOfTheRoot) {
  const test::ScratchFolder outside;
  outside.write("video0.m3u8", "precious");
  for (const char* swapped : {"x", "show-00000009"}) {
    const StagedJob staged;
    fs::remove_all(staged.folder / swapped);
    fs::create_symlink(outside.path(), staged.folder / swapped);
    EXPECT_EQ(test::error_of(publish(staged.destinations, staged.receipt)).code,
              swapped == std::string{"x"} ? "path_outside_media_root" : "none");
    EXPECT_EQ(std::distance(fs::directory_iterator{outside.path()}, {}), 1);
    EXPECT_EQ(test::contents_of(outside / "video0.m3u8"), "precious");
  }
}

TEST(Publication, AnEarlierLaddersFolderKeepsOtherPeoplesFiles) {
  const StagedJob staged;
  staged.folder.write("show-00000009/video0.txt", "notes");
  test::must(publish(staged.destinations, staged.receipt));
  Tree expected = after;
  expected["show-00000009/video0.txt"] = "notes";
  EXPECT_EQ(staged.tree(), expected);
}

TEST(Publication, ALateRecoveryLeavesTheFoldersThatThePlaylistKeepsByThen) {
  const StagedJob staged;
  test::must(publish(staged.destinations, staged.receipt));
  Tree expected = after;
  expected["show.m3u8"] = comment + "0000000b\nshow-00000009/video0.m3u8\n";
  expected["show-00000009/video0.m3u8"] = "restored";
  for (const char* path : {"show.m3u8", "show-00000009/video0.m3u8"}) {
    staged.folder.write(path, expected[path]);
  }
  EXPECT_FALSE(staged.recover());
  EXPECT_EQ(staged.tree(), expected);
}

// The first release wrote no comment, and its receipts name the folder of the playlist that is replaced.
TEST(Publication, OneThatTheFirstReleaseBeganIsFinished) {
  const test::ScratchFolder folder;
  folder.write("show.m3u8", "#EXTM3U\nshow-0000000a/video0.m3u8\n");
  folder.write("show-0000000a/video0.m3u8", "old");
  folder.write("show-0000000b/video0.m3u8", "new");
  const auto destinations = test::must(destinations_of(
      {.outputs = {{.path = "show.m3u8", .overwrite = true}}}, test::must(Root::at(folder.path())), "job.1"));
  const std::string temp = ".tidepool-f2c5f080200b3865-0.part";
  folder.write(temp, new_playlist);
  const UniqueFd top{::open(folder.path().c_str(), O_PATH | O_CLOEXEC)};
  const FileIdentity file = *identify(top, temp);
  const std::string receipt = fmt::format("file {} {} {} ladder {} 0000000b replaces 0000000a", file.inode,
                                          file.size, file.modified_ns, identify(top, "show-0000000b")->inode);
  EXPECT_TRUE(resume_after_another_store(destinations, parse_receipt(receipt)));
  EXPECT_EQ(test::contents_of(folder / "show.m3u8"), new_playlist);
  EXPECT_TRUE(fs::exists(folder / "show-0000000b/video0.m3u8"));
  EXPECT_FALSE(fs::exists(folder / "show-0000000a")) << "no playlist records it, so it would stay for ever";
}

TEST(Publication, CommitsOneFileAtATimeAndAFailureLeavesTheEarlierOnes) {
  const test::ScratchFolder folder;
  const Job job{.outputs = {{"a.mp4"}, {"b.mp4"}}};
  const auto destinations = test::must(destinations_of(job, test::must(Root::at(folder.path())), "job"));
  const auto commit = [](const Destination& to) {
    StagedFile file = test::must(StagedFile::create(to));
    test::must(file.write("new"));
    return test::error_of(publish({&to, 1}, {test::must(to.storage->stage(file, nullptr, {}))}));
  };
  EXPECT_EQ(commit(destinations[0]).code, "none");
  folder.write("b.mp4", "precious");
  const Error error = commit(destinations[1]);
  EXPECT_EQ(error.code + ' ' + error.field, "output_exists /outputs/1/path");
  EXPECT_EQ(test::contents_of(folder / "a.mp4") + ' ' + test::contents_of(folder / "b.mp4"), "new precious");
  EXPECT_EQ(std::distance(fs::directory_iterator{folder.path()}, {}), 2);
}

/// A folder with some files, and a job whose outputs can be staged there.
struct Site {
  Site(const Tree& files, std::vector<Output> outputs) : job{.outputs = std::move(outputs)} {
    for (const auto& [path, text] : files) {
      folder.write(path, text);
    }
  }

  [[nodiscard]] Error check(const std::string& input = "in.mp4") const {
    const Destination to = test::must(destinations_of(job, root, "job")).front();
    return test::error_of(to.storage->check(to, Location{input}, {}));
  }
  [[nodiscard]] test::StagedRun stage() const { return {job, root, "job", 3}; }

  test::ScratchFolder folder;
  const Job job;
  const Root root = test::must(Root::at(folder.path()));
};

/// Kills a publication after each of its steps in turn, and gives `examine` the site once it has recovered.
void kill_at_each_step(const std::function<std::unique_ptr<Site>()>& make_site,
                       const std::function<void(const Site&, bool published)>& examine) {
  TraceEnd end = TraceEnd::killed;
  for (int changes = 0; end == TraceEnd::killed; ++changes) {
    SCOPED_TRACE(changes);
    const std::unique_ptr<Site> site = make_site();
    const test::StagedRun run = site->stage();
    end = kill_after(changes, [&] { (void)run.publish(); });
    if (end == TraceEnd::untraceable) {
      GTEST_SKIP() << "processes cannot be traced here";
    }
    kill_after(1 + changes % 3, [&] { (void)run.recover(); });
    examine(*site, test::must(run.recover()));
  }
}

TEST(Series, HasPredictableNames) {
  const auto pattern = [](const char* path) {
    return SeriesNames::of(test::series_output(path)).value().pattern();
  };
  EXPECT_EQ(pattern("out/thumb.jpg"), "out/thumb-%04d.jpg");
  EXPECT_EQ(pattern("s3://media/%d/a%20dog.JPG"), "s3://media/%d/a%20dog-%04d.JPG");
  EXPECT_EQ(pattern("a%d.png"), "a%01d.png");
  EXPECT_EQ(pattern("a%d-%06d-b.png"), "a%d-%06d-b.png");
  EXPECT_FALSE(SeriesNames::of(test::series_output("story.VTT")));
  EXPECT_FALSE(SeriesNames::of({"poster.jpg"}));
  const SeriesNames names{"t-", 4, ".jpg"};
  EXPECT_EQ(names.name(12345), "t-12345.jpg");
  EXPECT_EQ(names.number_in("t-0012.jpg"), 12U);
  for (const char* other :
       {"t-0000.jpg", "t-12.jpg", "t-00012.jpg", "u-0012.jpg", "t-0012.png", "t-20240101.jpg", "t-"}) {
    EXPECT_FALSE(names.number_in(other)) << other;
  }
}

TEST(Series, ClashesWithWhateverWouldWriteOneOfItsNames) {
  const auto claims_conflict = [](const fs::path& a, const fs::path& b) {
    return std::ranges::any_of(series_claims(a), [&](const SeriesClaim& own) {
      return std::ranges::any_of(series_claims(b), [&](const SeriesClaim& other) {
        return own.text == other.text && (own.is_exclusive || other.is_exclusive);
      });
    });
  };
  const fs::path series = normalized_outputs({.outputs = {test::series_output("./out/t1.jpg")}}).front();
  for (const auto& [other, clashes] : std::map<std::string, bool>{{"out/t1-0007.jpg", true},
                                                                  {"out/t1-%04d.jpg", true},
                                                                  {"out/t1-%01d.jpg", true},
                                                                  {"out/t1-0%03d.jpg", true},
                                                                  {"out/t1.jpg", false},
                                                                  {"out/t1-0000.jpg", false},
                                                                  {"out/t2-%04d.jpg", false},
                                                                  {"out/t1-%04d.png", false},
                                                                  {"t1-0007.jpg", false}}) {
    EXPECT_EQ(clash(series, other), clashes) << other;
    EXPECT_EQ(clash(other, series), clashes) << other;
    EXPECT_EQ(claims_conflict(series, other), clashes) << other;
  }
  EXPECT_TRUE(clash(series, "out/t1-0002.jpg/a.mp4"));
  EXPECT_FALSE(claims_conflict("t-0001.jpg", "t-0002.jpg"));
  for (const auto& [pattern, picture] :
       std::map<std::string, std::string>{{"t%02d0.jpg", "t070.jpg"},
                                          {"t%02d-320x180.jpg", "t07-320x180.jpg"},
                                          {"t%02d-1-2-3.jpg", "t07-1-2-3.jpg"},
                                          {"t%020d.jpg", "t00000000000000000007.jpg"}}) {
    EXPECT_TRUE(claims_conflict(pattern, picture)) << pattern;
    EXPECT_FALSE(claims_conflict(pattern, 'u' + picture)) << pattern;
  }
  EXPECT_FALSE(claims_conflict("t%02d-320x180.jpg", "t%02d-640x360.jpg"));
}

TEST(Series, AnyOfItsNamesMustBeFreeAndNoneMayBeTheInput) {
  const Tree files{{"t-0500.jpg", "old"}};
  EXPECT_EQ(Site(files, {test::series_output("t.jpg")}).check().code, "output_exists");
  EXPECT_EQ(Site(files, {test::series_output("t-%05d.jpg")}).check().code, "none");
  const Site replacing{files, {test::series_output("t.jpg", true)}};
  EXPECT_EQ(replacing.check().code, "none");
  fs::create_symlink("t-0500.jpg", replacing.folder / "link");
  EXPECT_EQ(replacing.check("link").code, "invalid_job");
  fs::create_directory(replacing.folder / "t-0002.jpg");
  EXPECT_EQ(replacing.check().code, "output_unwritable");
}

TEST(Series, AKillAtAnyStepEndsWithAllOrNoneAndNoStalePicture) {
  const Tree others{
      {"t.jpg", "poster"}, {"t-0000.jpg", "zero"}, {"t-4.jpg", "short"}, {"t-2024.jpg", "a year"}};
  Tree longer = others;
  for (const char* number : {"1", "2", "3", "4", "5"}) {
    longer[fmt::format("t-000{}.jpg", number)] = "old";
  }
  Tree replaced{{"t-0001.jpg", "job 1"}, {"t-0002.jpg", "job 2"}, {"t-0003.jpg", "job 3"}, {"1.png", "job 1"},
                {"2.png", "job 2"},      {"3.png", "job 3"},      {"a.mp4", "job 1"}};
  replaced.insert(others.begin(), others.end());
  const std::vector outputs{test::series_output("t.jpg", true), test::series_output("%d.png"),
                            Output{"a.mp4"}};
  std::set<bool> outcomes;
  kill_at_each_step([&] { return std::make_unique<Site>(longer, outputs); },
                    [&](const Site& site, bool published) {
                      outcomes.insert(published);
                      EXPECT_EQ(tree_of(site.folder), published ? replaced : longer);
                    });
  EXPECT_EQ(outcomes.size(), IsSkipped() ? 0 : 2);
}

TEST(Series, ANameThatIsTakenLateUndoesEveryOutput) {
  for (const char* taken : {"t-0003.jpg", "z.mp4"}) {
    const Tree files{{taken, "precious"}};
    const std::vector outputs{Output{"a.mp4"}, test::series_output("t.jpg"), Output{"z.mp4"}};
    EXPECT_EQ(test::error_of(Site(files, outputs).stage().publish()).code, "output_exists");
    kill_at_each_step([&] { return std::make_unique<Site>(files, outputs); },
                      [&](const Site& site, bool published) {
                        EXPECT_FALSE(published);
                        EXPECT_EQ(tree_of(site.folder), files);
                      });
  }
}

TEST(Series, ALateRecoveryLeavesALongerSeriesThatHasReplacedIt) {
  const Site site{{}, {test::series_output("t.jpg", true)}};
  const test::StagedRun first{site.job, site.root, "first", 1};
  test::must(first.publish());
  test::must(test::StagedRun{site.job, site.root, "second", 2}.publish());
  EXPECT_FALSE(test::must(first.recover()));
  EXPECT_EQ(tree_of(site.folder), (Tree{{"t-0001.jpg", "second 1"}, {"t-0002.jpg", "second 2"}}));
}

TEST(SharedFolder, IsInPlaceWheneverEitherManifestIs) {
  const std::vector<Output> outputs{{.path = "a.mpd"}, {.path = "a.m3u8", .overwrite = true}};
  const auto has_segments = [](const Site& site, const char* manifest) {
    const auto folders = package_folders(site.folder / manifest, test::contents_of(site.folder / manifest));
    return !folders.empty() && fs::exists(folders.front() / "video0-00001.m4s");
  };
  TraceEnd end = TraceEnd::killed;
  for (int changes = 0; end == TraceEnd::killed; ++changes) {
    SCOPED_TRACE(changes);
    const Site site{{{"a.m3u8", "old"}}, outputs};
    const test::StagedRun run = site.stage();
    end = kill_after(changes, [&] { (void)run.publish(); });
    if (end == TraceEnd::untraceable) {
      GTEST_SKIP() << "processes cannot be traced here";
    }
    EXPECT_TRUE(!fs::exists(site.folder / "a.mpd") || has_segments(site, "a.mpd"));
    if (test::must(run.recover())) {
      EXPECT_TRUE(has_segments(site, "a.mpd") && has_segments(site, "a.m3u8"));
      EXPECT_EQ(tree_of(site.folder).size(), 3);
    } else {
      EXPECT_EQ(tree_of(site.folder), (Tree{{"a.m3u8", "old"}}));
    }
  }
}

TEST(SharedFolder, StaysWithAReplacedMpdWhenItsPlaylistFails) {
  const Site site{{{"a.mpd", "old"}, {"a.m3u8/inside", "precious"}},
                  {{.path = "a.mpd", .overwrite = true}, {.path = "a.m3u8", .overwrite = true}}};
  EXPECT_EQ(test::error_of(site.stage().publish()).field, "/outputs/1/path");
  const auto folders = package_folders(site.folder / "a.mpd", test::contents_of(site.folder / "a.mpd"));
  EXPECT_TRUE(fs::exists(folders.at(0) / "video0-00001.m4s"));
}

TEST(SharedFolder, LastsExactlyAsLongAsEitherManifestKeepsIt) {
  const Site site{{}, {}};
  const auto read = [&](const std::string& path) {
    return fs::exists(site.folder / path) ? test::contents_of(site.folder / path) : "";
  };
  const auto present = [&] {
    std::set<fs::path> folders;
    for (const auto& [path, text] : tree_of(site.folder)) {
      if (path.ends_with(".m4s")) {
        folders.insert(fs::path{path}.parent_path());
      }
    }
    return folders;
  };
  test::expect_no_folder_lost_or_leaked(site.root, "", read, present);
}

TEST(FolderHistory, OfAnMpdIsEmptyUnderAnotherName) {
  const std::string text =
      dash::history_comments("a.mpd", {{"0000000c", "0000000b", "0000000a"}, {{"0000000b", "../h/b.m3u8"}}});
  EXPECT_THAT(package_folders("d/a.mpd", text), testing::ElementsAre("d/a-0000000c", "h/b-0000000b"));
  EXPECT_THAT(package_folders("d/copy.mpd", text), testing::IsEmpty());
  EXPECT_THAT(package_folders("d/a.mp4", text), testing::IsEmpty());
}

TEST(FolderHistory, TakesOnlySuffixesAndOnlyFromAPlaylistOfThatName) {
  const auto expiring = [](const std::string& suffixes, const char* name = "show.m3u8") {
    return hls::package_format.history_in(comment + suffixes + "\nshow-0000000f/video0.m3u8\n", name)
        .expiring();
  };
  EXPECT_THAT(expiring("00000004 00000003 00000002 00000001"),
              testing::ElementsAre("00000004", "00000003", "00000002"));
  EXPECT_THAT(expiring("00000004", "copy.m3u8"), testing::IsEmpty());
  EXPECT_THAT(expiring("../../xy"), testing::IsEmpty());
}

TEST(Receipt, KeepsItsStoredFormAndRefusesAnyOther) {
  for (const char* text :
       {"file 1 2 3 file 4 5 -6 ladder 7 0123abcd replaces 89abcdef",
        "upload id,tag ladder 0 0123abcd replaces 89abcdef replaces 00000001",
        "file 1 2 3 series-1 40 upload id ladder 0 0123abcd shares-1 0123abcd=../a%20b/c.m3u8"}) {
    EXPECT_EQ(print_receipt(parse_receipt(text)), text);
  }
  for (const char* wrong : {"", "file 1 2", "ladder 7 0123abcd", "file 1 2 3 ladder 7 ../../xy",
                            "file 1 2 3 more", "file 1 2 3 series-2 4", "file 1 2 3 series-1 100001",
                            "file 1 2 3 ladder 7 0123abcd shares-1 0123abcd=/etc/a.m3u8"}) {
    EXPECT_THAT(parse_receipt(wrong), testing::IsEmpty()) << wrong;
  }
}

}  // namespace
}  // namespace tidepool::pipeline
