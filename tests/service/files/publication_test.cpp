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

#include "tests/support/service/scratch.h"

namespace tidepool::pipeline {
namespace {

namespace fs = std::filesystem;
using Part = Destination::Part;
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
struct Scene {
  Scene() {
    for (const auto& [path, text] : before) {
      folder.write(path, text);
    }
    const UniqueFd top{::open(folder.path().c_str(), O_PATH | O_CLOEXEC)};
    for (const Destination& to : destinations) {
      const hls::FolderHistory history = test::must(to.folder_history({}));
      folder.write(to.hidden_name(Part::file), to.is_ladder() ? history.recorded_in(new_playlist) : "new");
      Staged& staged = receipt.emplace_back(Staged{*identify(top, to.hidden_name(Part::file))});
      if (to.is_ladder()) {
        const std::string segments = to.hidden_name(Part::segments);
        folder.write(segments + "/video0.m3u8", "new");
        folder.write(segments + "/video0-00001.m4s", "new");
        staged.ladder = {identify(top, segments)->inode, "0000000b", history.expiring()};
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

  [[nodiscard]] bool clear_up() const {
    return pipeline::clear_up(destinations, parse_receipt(print_receipt(receipt)));
  }

  test::ScratchFolder folder;
  const Job job{.outputs = {{.path = "b.mp4", .overwrite = true},
                            {.path = "show.m3u8", .overwrite = true},
                            {"x/show.m3u8"},
                            {"x/y/a.mp4"}}};
  const Root root = test::must(Root::at(folder.path()));
  const std::vector<Destination> destinations = Destination::all_of(job, root, "job");
  Receipt receipt;
};

enum class End { killed, finished, untraceable };

/// Starts `work` in a process that stops at once, for this one to trace. 0 if it cannot be traced.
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
End kill_after(int changes, const std::function<void()>& work) {
  const pid_t child = start_traced(work);
  if (child == 0) {
    return End::untraceable;
  }
  int status = 0;
  const std::set<std::uint64_t> changing{SYS_renameat, SYS_renameat2, SYS_linkat, SYS_unlinkat, SYS_mkdirat};
  for (bool changed = false; changes > 0;) {
    ::ptrace(PTRACE_SYSCALL, child, nullptr, nullptr);
    if (::waitpid(child, &status, 0) != child || !WIFSTOPPED(status)) {
      return End::finished;
    }
    __ptrace_syscall_info call{};
    ::ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call);
    changes -= changed && call.op == PTRACE_SYSCALL_INFO_EXIT && call.exit.is_error == 0 ? 1 : 0;
    changed = call.op == PTRACE_SYSCALL_INFO_ENTRY && changing.contains(call.entry.nr);
  }
  ::kill(child, SIGKILL);
  ::waitpid(child, &status, 0);
  return End::killed;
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

TEST(Publication, ANodeThatWasPausedWhileClearingUpUndoesNothingOfAnothers) {
  bool paused = true;
  for (int calls = 0; paused; calls += 1 + calls / 64) {
    SCOPED_TRACE(calls);
    const Scene scene;
    if (kill_after(3, [&] { (void)publish(scene.destinations, scene.receipt); }) == End::untraceable) {
      GTEST_SKIP() << "processes cannot be traced here";
    }
    paused = pause_after(calls, [&] { (void)scene.clear_up(); }, [&] { EXPECT_TRUE(scene.clear_up()); });
    EXPECT_EQ(scene.tree(), after);
  }
}

TEST(Publication, ARunThatWasPausedLeavesTheRestWhenAFinishedOutputHasBeenMoved) {
  Tree expected = after;
  expected["x/moved.m3u8"] = expected.extract("x/show.m3u8").mapped();
  bool paused = true;
  for (int calls = 0; paused; calls += 1 + calls / 32) {
    SCOPED_TRACE(calls);
    const Scene scene;
    const auto run = [&] { (void)publish(scene.destinations, scene.receipt); };
    if (kill_after(0, run) == End::untraceable) {
      GTEST_SKIP() << "processes cannot be traced here";
    }
    paused = pause_after(calls, run, [&] {
      EXPECT_TRUE(pipeline::clear_up(scene.destinations, scene.receipt, true));
      fs::rename(scene.folder / "x/show.m3u8", scene.folder / "x/moved.m3u8");
    });
    EXPECT_EQ(scene.tree(), paused ? expected : after);
  }
}

TEST(Publication, NothingAppearsWhenAHiddenFileHasBeenLost) {
  const Scene scene;
  fs::remove(scene.folder / scene.destinations[1].hidden_name(Part::file));
  EXPECT_EQ(test::error_of(publish(scene.destinations, scene.receipt)).field, "/outputs/1/path");
  EXPECT_EQ(scene.tree(), before);
}

TEST(Publication, PutsEveryOutputInPlaceAndKeepsOnlyThePreviousLadder) {
  const Scene scene;
  test::must(publish(scene.destinations, scene.receipt));
  EXPECT_EQ(scene.tree(), after);
  EXPECT_TRUE(scene.clear_up());
  EXPECT_EQ(scene.tree(), after);
}

TEST(Publication, AKillAtAnyStepEndsWithAllOrNone) {
  std::set<bool> outcomes;
  End end = End::killed;
  for (int changes = 0; end == End::killed; ++changes) {
    SCOPED_TRACE(changes);
    const Scene scene;
    end = kill_after(changes, [&] { (void)publish(scene.destinations, scene.receipt); });
    if (end == End::untraceable) {
      GTEST_SKIP() << "processes cannot be traced here";
    }
    // The service may be killed in its turn.
    kill_after(1 + changes % 3, [&] { (void)scene.clear_up(); });
    const bool published = scene.clear_up();
    outcomes.insert(published);
    EXPECT_EQ(scene.files(), published ? after : before);
  }
  EXPECT_EQ(outcomes.size(), 2);
}

TEST(Publication, AKillAtAnyStepOfOneThatFailsLeavesWhatWasThere) {
  Tree expected = before;
  expected["x/y/a.mp4"] = "precious";
  End end = End::killed;
  for (int changes = 0; end == End::killed; ++changes) {
    SCOPED_TRACE(changes);
    const Scene scene;
    scene.folder.write("x/y/a.mp4", "precious");
    end = kill_after(changes, [&] { (void)publish(scene.destinations, scene.receipt); });
    if (end == End::untraceable) {
      GTEST_SKIP() << "processes cannot be traced here";
    }
    EXPECT_FALSE(scene.clear_up());
    EXPECT_EQ(scene.tree(), expected);
  }
}

TEST(Publication, AReplacementStaysWhenALaterOneFails) {
  const Scene scene;
  fs::remove(scene.folder / "show.m3u8");
  scene.folder.write("show.m3u8/inside", "precious");
  const Error error = test::error_of(publish(scene.destinations, scene.receipt));
  EXPECT_EQ(error.code, "output_unwritable");
  EXPECT_EQ(error.field, "/outputs/1/path");
  EXPECT_FALSE(scene.clear_up());
  Tree expected = before;
  expected.erase("show.m3u8");
  expected["show.m3u8/inside"] = "precious";
  expected["b.mp4"] = "new";
  EXPECT_EQ(scene.tree(), expected);
}

TEST(Publication, AFileThatHasChangedSinceIsNotOursAndCostsNoOther) {
  const Scene scene;
  test::must(publish(scene.destinations, scene.receipt));
  scene.folder.write("x/y/a.mp4", "edited");
  EXPECT_FALSE(scene.clear_up());
  Tree expected = after;
  expected["x/y/a.mp4"] = "edited";
  EXPECT_EQ(scene.tree(), expected);
}

TEST(Publication, WithoutAReceiptOnlyThatJobsHiddenPartsGo) {
  const Scene scene;
  const Tree staged = scene.tree();
  EXPECT_FALSE(clear_up(Destination::all_of(scene.job, scene.root, "another job"), {}));
  EXPECT_EQ(scene.tree(), staged);
  EXPECT_FALSE(clear_up(scene.destinations, {}));
  EXPECT_EQ(scene.tree(), before);
}

TEST(Publication, FollowsNoLinkOutOfTheRoot) {
  const test::ScratchFolder outside;
  outside.write("video0.m3u8", "precious");
  for (const char* swapped : {"x", "show-00000009"}) {
    const Scene scene;
    fs::remove_all(scene.folder / swapped);
    fs::create_symlink(outside.path(), scene.folder / swapped);
    EXPECT_EQ(test::error_of(publish(scene.destinations, scene.receipt)).code,
              swapped == std::string{"x"} ? "path_outside_media_root" : "none");
    EXPECT_EQ(std::distance(fs::directory_iterator{outside.path()}, {}), 1);
    EXPECT_EQ(test::contents_of(outside / "video0.m3u8"), "precious");
  }
}

TEST(Publication, AnEarlierLaddersFolderKeepsOtherPeoplesFiles) {
  const Scene scene;
  scene.folder.write("show-00000009/video0.txt", "notes");
  test::must(publish(scene.destinations, scene.receipt));
  Tree expected = after;
  expected["show-00000009/video0.txt"] = "notes";
  EXPECT_EQ(scene.tree(), expected);
}

TEST(Publication, ALateClearUpLeavesTheFoldersThatThePlaylistKeepsByThen) {
  const Scene scene;
  test::must(publish(scene.destinations, scene.receipt));
  Tree expected = after;
  expected["show.m3u8"] = comment + "0000000b\nshow-00000009/video0.m3u8\n";
  expected["show-00000009/video0.m3u8"] = "restored";
  for (const char* path : {"show.m3u8", "show-00000009/video0.m3u8"}) {
    scene.folder.write(path, expected[path]);
  }
  EXPECT_FALSE(scene.clear_up());
  EXPECT_EQ(scene.tree(), expected);
}

// The first release wrote no comment, and its receipts name the folder of the playlist that is replaced.
TEST(Publication, OneThatTheFirstReleaseBeganIsFinished) {
  const test::ScratchFolder folder;
  folder.write("show.m3u8", "#EXTM3U\nshow-0000000a/video0.m3u8\n");
  folder.write("show-0000000a/video0.m3u8", "old");
  folder.write("show-0000000b/video0.m3u8", "new");
  const auto destinations = Destination::all_of({.outputs = {{.path = "show.m3u8", .overwrite = true}}},
                                                test::must(Root::at(folder.path())), "job.1");
  const std::string hidden = ".tidepool-f2c5f080200b3865-0.part";
  folder.write(hidden, new_playlist);
  const UniqueFd top{::open(folder.path().c_str(), O_PATH | O_CLOEXEC)};
  const FileIdentity file = *identify(top, hidden);
  const std::string receipt = fmt::format("file {} {} {} ladder {} 0000000b replaces 0000000a", file.inode,
                                          file.size, file.modified_ns, identify(top, "show-0000000b")->inode);
  EXPECT_TRUE(clear_up(destinations, parse_receipt(receipt), true));
  EXPECT_EQ(test::contents_of(folder / "show.m3u8"), new_playlist);
  EXPECT_TRUE(fs::exists(folder / "show-0000000b/video0.m3u8"));
  EXPECT_FALSE(fs::exists(folder / "show-0000000a")) << "no playlist records it, so it would stay for ever";
}

TEST(FolderHistory, TakesOnlySuffixesAndOnlyFromAPlaylistOfThatName) {
  const auto expiring = [](const std::string& suffixes, const char* name = "show.m3u8") {
    return hls::FolderHistory{comment + suffixes + "\nshow-0000000f/video0.m3u8\n", name}.expiring();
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
