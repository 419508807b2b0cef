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

#include "service/pipeline/output/destinations.h"
#include "service/pipeline/output/hls_layout.h"
#include "service/pipeline/storage/staged_file.h"
#include "tests/support/service/scratch.h"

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

  [[nodiscard]] Tree tree() const {
    Tree found;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder.path()}) {
      if (!entry.is_directory() || fs::is_empty(entry)) {
        found[entry.path().lexically_relative(folder.path())] =
            entry.is_directory() ? "folder" : test::contents_of(entry);
      }
    }
    return found;
  }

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
  for (const char* text : {"file 1 2 3 file 4 5 -6 ladder 7 0123abcd replaces 89abcdef",
                           "upload id,tag ladder 0 0123abcd replaces 89abcdef replaces 00000001"}) {
    EXPECT_EQ(print_receipt(parse_receipt(text)), text);
  }
  for (const char* wrong :
       {"", "file 1 2", "ladder 7 0123abcd", "file 1 2 3 ladder 7 ../../xy", "file 1 2 3 more"}) {
    EXPECT_THAT(parse_receipt(wrong), testing::IsEmpty()) << wrong;
  }
}

}  // namespace
}  // namespace tidepool::pipeline
