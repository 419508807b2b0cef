#include <cstdio>
#include <memory>

#include "service/pipeline/output/destinations.h"
#include "service/pipeline/output/packet_queue.h"
#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;

/// A small tmpfs in the mount namespace of a helper shell, reached through /proc. The shell exits when its
/// input is closed.
class SmallDisk {
 public:
  explicit SmallDisk(const std::string& options) {
    const std::string top = folder_.path();
    const std::string command = "cd " + top + " && mkdir disk && { unshare -Urm sh -c 'mount -t tmpfs -o " +
                                options + " none disk && echo $$ >ready && exec cat' || echo >ready; }";
    shell_.reset(::popen(command.c_str(), "w"));
    std::string line;
    if (eventually([&] { return (line = contents_of(folder_ / "ready")).ends_with('\n'); }) &&
        line.size() > 1) {
      path_ = "/proc/" + line.substr(0, line.size() - 1) + "/root" + top + "/disk";
    }
  }

  /// Empty if this machine does not allow the namespace.
  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  ScratchFolder folder_;
  std::unique_ptr<FILE, int (*)(FILE*)> shell_{nullptr, ::pclose};
  fs::path path_;
};

class FullDisk : public Clips {
 protected:
  void SetUp() override {
    if (SmallDisk{"size=4k"}.path().empty()) {
      GTEST_SKIP() << "a tmpfs cannot be mounted here";
    }
    make("in.mp4", picture("64x48") + sine_audio + "-preset ultrafast");
  }

  /// Returns whether the job succeeds. If it fails, it must report a full disk and leave no files.
  [[nodiscard]] bool fits(const std::string& options, const std::vector<std::string>& outputs) const {
    SCOPED_TRACE(outputs.front() + " with " + options);
    const SmallDisk disk{options};
    Job wanted = job("in.mp4", "");
    wanted.outputs.clear();
    for (const std::string& output : outputs) {
      wanted.outputs.push_back({disk.path() / output, {.speed = Speed::ultrafast}});
    }
    const Result<Report> outcome = transcode(wanted);
    if (!outcome) {
      EXPECT_EQ(outcome.error().code, "disk_full") << outcome.error().message;
      EXPECT_THAT(outcome.error().field, testing::MatchesRegex("/outputs/./path"));
      EXPECT_TRUE(fs::is_empty(disk.path()));
    }
    return outcome.has_value();
  }
};

TEST_F(FullDisk, FailsEachContainer) {
  for (const char* output :
       {"a.mp4", "a.mov", "a.mkv", "a.webm", "a.ts", "a.m3u8", "a.m4a", "a.aac", "a.h264"}) {
    EXPECT_FALSE(fits("size=4k", {output}));
  }
}

/// The last pages are needed when an MP4's index moves to the front, and for a ladder's segments and
/// playlists.
TEST_F(FullDisk, FailsCleanlyWhereverSpaceRunsOut) {
  for (const char* output : {"new/a.mp4", "new/a.m3u8"}) {
    int pages = 1;
    while (!fits("nr_blocks=" + std::to_string(pages), {output})) {
      ASSERT_LT(++pages, 100);
    }
    EXPECT_GT(pages, 1);
  }
}

/// Every name takes an inode on tmpfs, including the names that publishing creates.
TEST_F(FullDisk, FailsCleanlyWhereverInodesRunOut) {
  int inodes = 1;
  while (!fits("nr_inodes=" + std::to_string(inodes), {"x/a.m3u8", "y/z/a.mp4"})) {
    ASSERT_LT(++inodes, 100);
  }
  EXPECT_GT(inodes, 10);
}

TEST_F(FullDisk, FailsWhenPacketsSpillToDisk) {
  const SmallDisk disk{"size=4k"};
  const auto destinations = must(pipeline::destinations_of({.outputs = {{disk.path() / "a.mp4"}}}, {}, ""));
  pipeline::PacketQueue queue{destinations.front()};
  const std::string data(8192, 'x');
  must(queue.push(pipeline::new_packet(data), false));
  EXPECT_EQ(error_of(queue.push(pipeline::new_packet(data), false)).code, "disk_full");
  EXPECT_TRUE(fs::is_empty(disk.path()));
}

}  // namespace
}  // namespace tidepool::test
