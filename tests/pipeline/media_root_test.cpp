// Runs as the service's workers make them.
#include <array>
#include <bit>
#include <future>

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "service/pipeline/run_context.h"
#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;

/// Makes every filesystem answer this thread as NFS does: it has no files without names, and no flags for a
/// rename.
bool imitate_nfs() {
  constexpr auto low_word = std::endian::native == std::endian::little ? 0 : 4;
  auto steps = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_renameat2, 0, 2),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[4]) + low_word),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, RENAME_NOREPLACE, 3, 4),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2]) + low_word),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
  const sock_fprog program{steps.size(), steps.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

class InMediaRoot : public Clips {
 protected:
  InMediaRoot() {
    shell("mkdir -p media/in media/out outside");
    make("media/in/a.mp4", picture("64x48") + sine_audio + "-preset ultrafast");
    shell("cp media/in/a.mp4 outside");
    context = {must(pipeline::Root::at(folder / "media")), "job"};
  }

  [[nodiscard]] JobPlan plan(const std::string& output, const std::string& input = "in/a.mp4") const {
    const Job wanted{input, Engine::software, {{output, {.speed = Speed::ultrafast}}}};
    return must(plan_in(context.root, wanted, {}));
  }

  void swap_for_link(const std::string& name) const {
    if (!fs::is_symlink(folder / "media" / name)) {
      shell("mv media/" + name + " media/moved && ln -s ../outside media/" + name);
    }
  }

  [[nodiscard]] std::string files() const { return shell("find . -type f -o -name '.t*' | sort | xargs"); }

  pipeline::RunContext context;
};

TEST_F(InMediaRoot, LinksThatStayInsideWork) {
  shell("ln -s $PWD/media/in/a.mp4 media/film && ln -s $PWD/media/out media/results");
  const Report report = must(run_in(context, plan("results/new/a.m3u8", "film"), {}));
  EXPECT_EQ(report.outputs.at(0).path, "results/new/a.m3u8");
  EXPECT_EQ(streams("media/out/new/a.m3u8", "nb_read_packets"), "50");
}

TEST_F(InMediaRoot, AnInputThatIsSwappedAfterPlanningIsNotRead) {
  const JobPlan planned = plan("out/a.mp4");
  swap_for_link("in");
  const Error error = error_of(run_in(context, planned, {}));
  EXPECT_EQ(error.code, "path_outside_media_root");
  EXPECT_EQ(error.field, "/input");
  EXPECT_EQ(error_of(plan_in(context.root, planned.job, {})).code, "path_outside_media_root");
}

TEST_F(InMediaRoot, AnOutputsFolderThatIsSwappedMidwayOrAtTheLastMomentGetsNothing) {
  for (const char* output : {"out/b.mp4", "out/new/b.mp4", "out/b.m3u8"}) {
    for (const bool midway : {true, false}) {
      SCOPED_TRACE(output + std::string{midway ? " midway" : " at the last moment"});
      RunOptions options;
      if (midway) {
        options.on_progress = [&](const Progress&) { swap_for_link("out"); };
      }
      context.on_publish = [&](const Report&, const std::string&) {
        swap_for_link("out");
        return Result<>{};
      };
      const Error error = error_of(run_in(context, plan(output), options));
      EXPECT_EQ(error.code, "path_outside_media_root") << error.message;
      EXPECT_EQ(error.field, "/outputs/0/path");
      EXPECT_EQ(files(), "./media/in/a.mp4 ./outside/a.mp4");
      EXPECT_EQ(shell("ls -A outside"), "a.mp4");
      shell("rm media/out && mv media/moved media/out");
    }
  }
}

TEST_F(InMediaRoot, NothingIsPublishedIfTheCallbackRefuses) {
  context.on_publish = [&](const Report& report, const std::string& receipt) -> Result<> {
    EXPECT_EQ(report.progress.fraction, 1);
    EXPECT_EQ(report.outputs.at(0).frames, 50);
    EXPECT_THAT(receipt, testing::HasSubstr("ladder"));
    EXPECT_EQ(shell("ls media/out"), "");
    return fail(errc::internal, "no");
  };
  EXPECT_EQ(error_of(run_in(context, plan("out/new/a.m3u8"), {})).message, "no");
  EXPECT_EQ(shell("ls -A media/out"), "");
}

TEST_F(InMediaRoot, WhereFilesMustHaveNamesTheyAreHiddenUntilPublished) {
  std::async(std::launch::async, [&] {
    if (!imitate_nfs()) {
      GTEST_SKIP() << "system calls cannot be filtered here";
    }
    const auto look = [&](const Progress& progress) {
      if (progress.fraction < 1) {
        EXPECT_THAT(shell("ls -A media/out"), testing::ContainsRegex("^.tidepool-[0-9a-f]{16}-0.part"));
      }
    };
    must(run_in(context, plan("out/new/a.m3u8"), {.on_progress = look}));
    EXPECT_EQ(shell("ls -A media/out"), "new");
    EXPECT_EQ(streams("media/out/new/a.m3u8", "nb_read_packets"), "50");
  }).get();
}

TEST_F(InMediaRoot, TwoSpellingsOfOneOutputAreRefused) {
  shell("ln -s out media/alias");
  const Job twice{"in/a.mp4", Engine::software, {{"out/b.mp4"}, {"alias/b.mp4"}}};
  EXPECT_EQ(error_of(check_outputs_in(context.root, twice)).field, "/outputs/1/path");
}

TEST_F(InMediaRoot, FormatsThatNameOtherFilesAreNotRead) {
  const std::string film = folder / "outside/a.mp4";
  shell(
      "cd outside && ffmpeg -nostdin -v error -i a.mp4 -c copy -f dash list.mpd -c copy list.m3u8 -frames:v "
      "2 %d.png");
  const std::map<std::string, std::string> lists{
      {"a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n" + film + "\n#EXT-X-ENDLIST\n"},
      {"b.m3u8",
       "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\nfile://" + (folder / "outside/list.m3u8").string() + "\n"},
      {"a.ffconcat", "ffconcat version 1.0\nfile in/a.mp4\n"},
      {"a.mpd", contents_of(folder / "outside/list.mpd")},
      {"a.idx", "# VobSub index file, v7 (do not modify this line!)\nid: en, index: 0\n"},
      {"%d.png", contents_of(folder / "outside/1.png")}};
  for (const auto& [name, text] : lists) {
    folder.write("media/" + name, text);
    EXPECT_EQ(error_of(probe_in(context.root, name, {})).code, "input_not_media") << name;
  }
  for (const std::string& address : {"file:" + film, "concat:" + film, "subfile,,start,0,end,0,,:" + film}) {
    EXPECT_EQ(error_of(probe_in(context.root, address, {})).code, "input_not_found") << address;
  }
}

TEST_F(InMediaRoot, AMovieWhoseSamplesAreInAnotherFileIsNotRead) {
  make("outside/b.mov", picture("64x48") + "-preset ultrafast");
  std::string movie = contents_of(folder / "outside/b.mov");
  // The index comes last, so it can grow without moving a sample. Its reference to the file itself becomes an
  // alias record, which has 150 fixed bytes and then the path.
  const std::string path = (folder / "outside/b.mov").string().append(1, '\0');
  const std::string padded = path + std::string(path.size() % 2, '\0');
  std::string alias = std::string(150, '\0') + '\0' + '\2' + '\0' + static_cast<char>(padded.size()) +
                      padded + "\xff\xff" + '\0' + '\0';
  const std::size_t index = movie.rfind("moov");
  const std::size_t entry = movie.find("dref", index) + 16;
  for (const std::size_t type : {index, movie.find("trak", index), movie.find("mdia", index),
                                 movie.find("minf", index), movie.find("dinf", index), entry - 16, entry}) {
    const std::size_t size = 256 * static_cast<unsigned char>(movie[type - 2]) +
                             static_cast<unsigned char>(movie[type - 1]) + alias.size();
    movie.replace(type - 2, 2, {static_cast<char>(size / 256), static_cast<char>(size % 256)});
  }
  movie.replace(entry, 8, "alis" + std::string(4, '\0') + alias);
  const std::size_t samples = movie.find("mdat") + 4;
  movie.replace(samples, index - 4 - samples, index - 4 - samples, '\0');
  folder.write("media/b.mov", movie);
  ASSERT_EQ(streams("-enable_drefs 1 -use_absolute_path 1 -count_frames media/b.mov", "nb_read_frames"),
            "50");

  const Job wanted{"b.mov", Engine::software, {{"out/b.mp4"}}};
  EXPECT_EQ(error_of(plan_in(context.root, wanted, {}).and_then([&](const JobPlan& made) {
              return run_in(context, made, {});
            })).code,
            "input_corrupt");
}

}  // namespace
}  // namespace tidepool::test
