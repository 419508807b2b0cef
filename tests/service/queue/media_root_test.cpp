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
