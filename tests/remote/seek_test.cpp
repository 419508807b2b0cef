// A late trim of a transport stream on a web server.

#include "tests/remote/fixture.h"

namespace tidepool::test {
namespace {

class RemoteSeeking : public RemoteJobs {
 protected:
  void SetUp() override {
    if (find_program("nginx").empty()) {
      GTEST_SKIP() << "nginx is not installed";
    }
  }

  void ffmpeg(const std::string& arguments) const {
    const Exit made = run({"sh", "-c", "ffmpeg -nostdin -v error -y " + arguments});
    ASSERT_EQ(made.status, 0) << made.err;
  }

  [[nodiscard]] std::string packets_of_trim(const std::string& input) const {
    EXPECT_EQ(outcome(transcode(
                  input, {"out.mkv", "--overwrite", "--threads", "1", "--start", "1150", "--end", "1152"})),
              "succeeded");
    EXPECT_EQ(probe("out.mkv", "nb_read_frames"), "50");
    return run({"ffmpeg", "-i", "out.mkv", "-c", "copy", "-f", "framecrc", "-"}).out;
  }
};

TEST_F(RemoteSeeking, FetchesLittleAndFindsAJumpOfTheClock) {
  ffmpeg(
      "-f lavfi -i testsrc2=size=320x240:duration=7 -f lavfi -i sine=duration=7 -preset ultrafast -g 50 "
      "part.mp4");
  ffmpeg("-stream_loop -1 -i part.mp4 -t 600 -c copy 1.ts");
  ffmpeg("-stream_loop -1 -i part.mp4 -t 600 -c copy -output_ts_offset 615 2.ts && cat 1.ts 2.ts > in.ts");
  const Nginx nginx{media.path(), ""};
  std::uint64_t requests = 0;
  std::uint64_t bytes = 0;
  const std::string local = packets_of_trim("in.ts");
  {
    const Relay relay{nginx.plain, [&](const std::string& request) {
                        const std::string range = request.substr(request.find("bytes=") + 6);
                        ++requests;
                        bytes += std::stoull(range.substr(range.find('-') + 1)) - std::stoull(range) + 1;
                        return Relay::Handling{};
                      }};
    variables.push_back("TIDEPOOL_INPUT_HOSTS=" + relay.address());
    EXPECT_EQ(packets_of_trim("http://" + relay.address() + "/in.ts"), local);
  }
  EXPECT_LT(requests, 100U);
  EXPECT_LT(bytes, std::filesystem::file_size(media / "in.ts") / 3);
}

}  // namespace
}  // namespace tidepool::test
