#include "service/pipeline/storage/root.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include "tests/support/service/scratch.h"

namespace tidepool::pipeline {
namespace {

namespace fs = std::filesystem;

class RootTest : public testing::Test {
 protected:
  RootTest() {
    folder.write("media/in/deep/b", "deep");
    folder.write("other/a", "secret");
    link("in", "alias");
    link(media / "in", "absolute");
    link("../media/in", "round");
    link("../a", "in/deep/up");
    fs::create_symlink("media", folder / "second-name");
    link(folder / "second-name/in", "by-second-name");
    link("../other", "sibling");
    link(folder / "other/a", "file-outside");
    link(folder / "nothing", "dangling");
    link("..", "above");
    link("loop", "loop");
  }

  void link(const fs::path& target, const fs::path& name) const { fs::create_symlink(target, media / name); }

  /// The file's text, or the number of the failure.
  [[nodiscard]] std::string read(const fs::path& path) const {
    const SystemResult<UniqueFd> file = root.open(path, O_RDONLY);
    return file ? test::contents_of("/proc/self/fd/" + std::to_string(file->get()))
                : std::to_string(file.error());
  }

  test::ScratchFolder folder;
  const fs::path media = folder.write("media/in/a", "film").parent_path().parent_path();
  const Root root = test::must(Root::at(media));
};

TEST_F(RootTest, FollowsLinksThatEndInside) {
  for (const char* path : {"in/a", "./in//a", "alias/a", "absolute/a", "round/a", "in/deep/up",
                           "by-second-name/a", "above/media/in/a"}) {
    EXPECT_EQ(read(path), "film") << path;
  }
  EXPECT_EQ(read("in/none"), std::to_string(ENOENT));
  EXPECT_EQ(read("in/a/b"), std::to_string(ENOTDIR));
  EXPECT_EQ(read("loop"), std::to_string(ELOOP));
  EXPECT_EQ(read("loop/a"), std::to_string(ELOOP));
}

TEST_F(RootTest, OpensNothingOutsideAndDoesNotTellWhatIsThere) {
  for (const fs::path& path :
       std::vector<fs::path>{"..", "../other/a", "in/../../other/a", folder / "other/a", "sibling",
                             "sibling/a", "sibling/none", "file-outside", "dangling", "above"}) {
    EXPECT_EQ(read(path), std::to_string(leaves_root)) << path;
    const auto refusal = root.reach(path);
    EXPECT_EQ(refusal.has_value() ? 0 : refusal.error(), leaves_root) << path;
  }
}

TEST_F(RootTest, ReachesTheNearestFolderAndVisitsOnlyThoseInside) {
  std::vector<std::string> steps;
  const auto reached =
      root.reach("above/media/alias/new/newer", [&](const UniqueFd&, const std::string& next) {
        steps.push_back(next);
        return 0;
      });
  ASSERT_TRUE(reached);
  EXPECT_FALSE(reached->is_target);
  EXPECT_EQ(fs::read_symlink("/proc/self/fd/" + std::to_string(reached->folder.get())), media / "in");
  EXPECT_THAT(steps, testing::ElementsAre("above", "alias", "new"));
  EXPECT_TRUE(root.reach("")->is_target);
}

TEST_F(RootTest, HoldsWhileAFolderAndALinkChangePlaces) {
  const auto swap = [&] {
    return ::renameat2(AT_FDCWD, (media / "in").c_str(), AT_FDCWD, (media / "sibling").c_str(),
                       RENAME_EXCHANGE) == 0;
  };
  if (!swap()) {
    GTEST_SKIP() << "this filesystem cannot exchange two names";
  }
  const std::jthread swapper{[&](const std::stop_token& stop) {
    while (!stop.stop_requested() && swap()) {
    }
  }};
  for (int films = 0, refusals = 0; films < 1000 || refusals < 1000;) {
    const std::string text = read("in/a");
    ASSERT_NE(text, "secret");
    ++(text == "film" ? films : refusals);
  }
}

TEST_F(RootTest, WithoutAFolderEveryPathIsAllowed) {
  EXPECT_TRUE(Root{}.open(media / "sibling/a", O_RDONLY));
  EXPECT_TRUE(Root{}.reach(media / "in/../sibling")->is_target);
}

}  // namespace
}  // namespace tidepool::pipeline
