#include "service/queue/media_root.h"

#include <gmock/gmock.h>

#include "tests/support/service/scratch.h"

namespace tidepool::jobs {
namespace {

namespace fs = std::filesystem;
using test::error_of;

Job job_between(const fs::path& input, const fs::path& output) {
  return {input, Engine::automatic, {Output{output}}};
}

class MediaRootTest : public testing::Test {
 protected:
  MediaRootTest() {
    folder.write("media-other/b.mp4", "");
    fs::create_symlink("in", root.path() / "alias");
    fs::create_symlink(root.path() / "in", root.path() / "absolute-alias");
    fs::create_symlink("../media-other", root.path() / "sibling");
    fs::create_symlink(folder / "nothing", root.path() / "dangling");
    fs::create_symlink("loop", root.path() / "loop");
  }

  test::ScratchFolder folder;
  MediaRoot root = test::must(MediaRoot::open(folder.write("media/a.mp4", "").parent_path()));
};

TEST_F(MediaRootTest, AllowsWhatStaysInside) {
  for (const char* path :
       {"a.mp4", "./new/folder/x.mp4", "alias/x.mp4", "absolute-alias/x", "a..b.mp4", "loop"}) {
    EXPECT_TRUE(root.confine(job_between(path, path))) << path;
  }
}

TEST_F(MediaRootTest, RefusesEveryWayOutAndNamesTheField) {
  for (const fs::path& path :
       std::vector<fs::path>{"../media-other/b.mp4", "in/../../b.mp4", root.path() / "a.mp4", "sibling/b.mp4",
                             "sibling/new/x.mp4", "dangling", "dangling/x"}) {
    SCOPED_TRACE(path);
    const Error error = error_of(root.confine(job_between(path, "x.mp4")));
    EXPECT_EQ(error.code, "path_outside_media_root");
    EXPECT_EQ(error.field, "/input");
    EXPECT_THAT(error.message, testing::Not(testing::HasSubstr(folder.path())));
    EXPECT_EQ(error_of(root.confine(job_between("a.mp4", path))).field, "/outputs/0/path");
  }
}

TEST_F(MediaRootTest, ConfinesEveryOutputAndTheFolderThatItIsWrittenIn) {
  fs::create_symlink(root.path() / "a.m3u8", folder / "media-other/back.m3u8");
  for (const char* path : {"sibling/b.mp4", "sibling/back.m3u8"}) {
    Job several = job_between("a.mp4", "x.mp4");
    several.outputs.push_back({path});
    const Error error = error_of(root.confine(several));
    EXPECT_EQ(error.code, "path_outside_media_root") << path;
    EXPECT_EQ(error.field, "/outputs/1/path") << path;
  }
}

TEST_F(MediaRootTest, ANewJobMayUseNoForbiddenPathByAnyName) {
  for (const char* name : {".priv/s.mp4", "token", "other-node/.tidepool-state", "pub/a.mp4"}) {
    folder.write(fs::path{"media"} / name, "");
  }
  fs::create_symlink(".priv", root.path() / "to-hidden");
  fs::create_symlink("../a.mp4", root.path() / ".priv/back.mp4");
  fs::create_symlink("state/jobs.sqlite", root.path() / "to-state.mp4");
  fs::create_symlink("pub", root.path() / ".shortcut");
  fs::create_hard_link(root.path() / "token", root.path() / "hard.mp4");
  const auto refusals = [&](const fs::path& path) {
    std::vector<Job> jobs(4, job_between("a.mp4", "x.mp4"));
    jobs[0].input = path;
    jobs[1].outputs[0].video.overlays = {{.image = path}};
    jobs[2].outputs[0].video.burn_subtitles = {.file = path};
    jobs[3].outputs.push_back({path});
    std::vector<std::string> found;
    for (const Job& job : jobs) {
      EXPECT_TRUE(root.confine(job)) << path;
      if (const Result<> allowed = root.confine_new(job); !allowed) {
        EXPECT_EQ(allowed.error().code, "path_forbidden") << path;
        found.push_back(allowed.error().field);
      }
    }
    return found;
  };
  const std::vector<std::string> all{"/input", "/outputs/0/video/overlays/0/image",
                                     "/outputs/0/video/burn_subtitles/file", "/outputs/1/path"};
  for (const bool hidden_names : {true, false}) {
    root.reserve({{root.path() / "state", root.path() / "token", root.path() / "*.json"}, hidden_names});
    for (const char* path : {"state/jobs.sqlite-journal/x.mp4", "./state//x.mp4", "to-state.mp4", "hard.mp4",
                             "x.JSON/x.mp4", "other-node/x.mp4", "pub/.tidepool-state/x.mp4"}) {
      EXPECT_EQ(refusals(path), all) << path;
    }
    for (const char* path :
         {".priv/s.mp4", "pub/.x.mp4", "to-hidden/s.mp4", "to-hidden/back.mp4", ".shortcut/a.mp4"}) {
      EXPECT_EQ(refusals(path), hidden_names ? all : std::vector<std::string>{}) << path;
    }
    for (const char* path : {"./pub/./a.mp4", "states/x.mp4", "pub/x.json/x.mp4"}) {
      EXPECT_THAT(refusals(path), testing::IsEmpty()) << path;
    }
  }
}

TEST_F(MediaRootTest, NothingAtOrAboveTheRootIsForbidden) {
  folder.write(".local/state/.tidepool-state", "");
  folder.write(".local/state/media/.tidepool-state", "");
  MediaRoot inner = test::must(MediaRoot::open(folder / ".local/state/media"));
  fs::create_symlink(inner.path(), inner.path() / "self");
  inner.reserve({{inner.path(), inner.path().parent_path()}});
  EXPECT_TRUE(inner.confine_new(job_between("self/a.mp4", "out/x.mp4")));
}

TEST_F(MediaRootTest, OnlyARegularFileMarksAFolderAndALinkToTheServicesFilesMayBeCrossed) {
  fs::create_directories(root.path() / "in/.tidepool-state");
  root.reserve({{root.path() / "alias", root.path() / "in/state"}});
  EXPECT_TRUE(root.confine_new(job_between("in/a.mp4", "alias/x.mp4")));
  EXPECT_FALSE(root.confine_new(job_between("a.mp4", "alias/state/x.mp4")));
  EXPECT_TRUE(root.forbidden().contains("alias"));
}

TEST_F(MediaRootTest, SpellingsOfOneOutputCompareEqual) {
  EXPECT_EQ(root.outputs_of(job_between("a", "./alias//x.mp4")),
            root.outputs_of(job_between("a", "in/x.mp4")));
}

TEST_F(MediaRootTest, MustBeAFolder) {
  for (const fs::path& path : {folder / "media/a.mp4", folder / "none"}) {
    const Error error = error_of(MediaRoot::open(path));
    EXPECT_EQ(error.code, "invalid_setting");
    EXPECT_THAT(error.message, testing::HasSubstr(path));
  }
}

}  // namespace
}  // namespace tidepool::jobs
