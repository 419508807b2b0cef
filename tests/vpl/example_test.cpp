// Runs tests/examples/vpl_transcode.cpp on the real oneVPL runtime and the emulated render node.
#include <regex>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include "tests/support/service/scratch.h"

namespace tidepool::test {
namespace {

using testing::HasSubstr;

class VplExample : public testing::Test {
 protected:
  /// Runs a command in the folder, and keeps what it prints in `output`.
  int run(const std::string& command) {
    const int status =
        std::system(fmt::format("cd '{}' && {} >log 2>&1", folder.path().string(), command).c_str());
    output = contents_of(folder / "log");
    return WEXITSTATUS(status);
  }

  void make(const std::string& options) {
    ASSERT_EQ(run("ffmpeg -v error -f lavfi -i testsrc2=1280x720 -frames:v 30 -preset superfast " + options),
              0)
        << output;
  }

  int transcode(const std::string& input, const std::string& budget) {
    return run(fmt::format("RENDER_NODE_REPORT=report timeout -s KILL 240 '{}' {} out.h264 640x360 {}",
                           VPL_TRANSCODE, input, budget));
  }

  /// The number that the example printed after `word`.
  [[nodiscard]] std::uint64_t printed(const std::string& word) const {
    std::smatch match;
    if (!std::regex_search(output, match, std::regex{word + " (\\d+)"})) {
      throw std::runtime_error{"no '" + word + "' in: " + output};
    }
    return std::stoull(match[1]);
  }

  /// The bytes that the emulator attributes to the allocator's calls.
  [[nodiscard]] std::uint64_t gem_bytes() const {
    const std::string report = contents_of(folder / "report");
    const std::regex line{R"(<libtidepool-vpl object_bytes=(\d+) count=(\d+))"};
    std::uint64_t sum = 0;
    for (std::sregex_iterator match{report.begin(), report.end(), line}; match != std::sregex_iterator{};
         ++match) {
      sum += std::stoull((*match)[1]) * std::stoull((*match)[2]);
    }
    return sum;
  }

  void expect_a_whole_and_accounted_transcode(const std::string& input) {
    ASSERT_EQ(transcode(input, "1GiB"), 0) << output;
    EXPECT_EQ(printed("wrote"), 30U);
    EXPECT_EQ(printed("created"), gem_bytes());
    EXPECT_GT(printed("created"), 0U);
    EXPECT_LT(printed("created"), printed("reserved"));
    EXPECT_EQ(printed("kept"), 0U);
    ASSERT_EQ(run("ffprobe -v quiet -count_packets -show_entries stream=width,height,nb_read_packets -of csv "
                  "out.h264"),
              0);
    EXPECT_EQ(output, "stream,640,360,30\n");
  }

  ScratchFolder folder;
  std::string output;
};

TEST_F(VplExample, TranscodesH264) {
  make("-pix_fmt yuv420p in.h264");
  expect_a_whole_and_accounted_transcode("in.h264");
}

TEST_F(VplExample, TranscodesTenBitHevc) {
  make("-pix_fmt yuv420p10le in.h265");
  expect_a_whole_and_accounted_transcode("in.h265");
}

TEST_F(VplExample, RunsInExactlyWhatItReservesAndIsRefusedInLess) {
  make("-pix_fmt yuv420p in.h264");
  ASSERT_EQ(transcode("in.h264", "1GiB"), 0) << output;
  const std::uint64_t needed = printed("reserved");
  ASSERT_EQ(transcode("in.h264", std::to_string(needed)), 0) << output;
  EXPECT_EQ(printed("wrote"), 30U);

  std::filesystem::remove(folder / "out.h264");
  EXPECT_EQ(transcode("in.h264", std::to_string(needed - 1)), 1);
  EXPECT_THAT(output, HasSubstr("budget_too_small"));
  std::smatch figures;
  ASSERT_TRUE(std::regex_search(output, figures, std::regex{R"((\d+) bytes.*?(\d+) bytes)"})) << output;
  EXPECT_EQ(std::stoull(figures[1]), std::stoull(figures[2]) + 1)
      << "the need is one byte above what is available";
  EXPECT_FALSE(std::filesystem::exists(folder / "out.h264"));
}

TEST_F(VplExample, FailsOnAFileThatIsNotVideo) {
  folder.write("in.h264", "not video");
  EXPECT_EQ(transcode("in.h264", "1GiB"), 1);
  EXPECT_THAT(output, HasSubstr("in.h264"));
}

}  // namespace
}  // namespace tidepool::test
