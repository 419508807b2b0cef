// A job that makes pictures finishes at its floor, and its process never holds more.
#include <fmt/format.h>

#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

class PicturesAtTheFloor : public EndToEnd, public testing::WithParamInterface<const char*> {};

// Noise at the best quality is what takes the encoders the most memory.
TEST_P(PicturesAtTheFloor, NeverHoldMore) {
  ASSERT_EQ(run({"sh", "-c",
                 "ffmpeg -nostdin -v error -f lavfi -i color=gray:s=1280x720:r=5:d=0.6,noise=alls=100:allf=t "
                 "-preset ultrafast -qp 10 in.mp4"})
                .status,
            0);
  media.write("job.json", fmt::format(R"({{"input": "in.mp4", "outputs": [{{{}}}]}})", GetParam()));
  const std::uint64_t floor = number_at(
      json_of(run({TIDEPOOL_PROGRAM, "plan", "--job", "job.json", "--json"})), "/memory/host/floor_bytes");
  const Json done =
      json_of(run({"env", "-u", "MALLOC_PERTURB_", "/usr/bin/time", "-qf%M", "-opeak", TIDEPOOL_PROGRAM,
                   "transcode", "--job", "job.json", "--json", "--budget", std::to_string(floor)}));
  EXPECT_EQ(text_at(done, "/state"), "succeeded") << done;
  EXPECT_LE(std::stoull(contents_of(media / "peak")) * 1024, floor);
}

INSTANTIATE_TEST_SUITE_P(
    Kinds, PicturesAtTheFloor,
    testing::Values(
        R"("path": "a.jpg", "video": {"quality": 0, "width": 2560})",
        R"("path": "a.png", "video": {"width": 2560}, "images": {"at_seconds": 0.3})",
        R"("path": "a.webp", "video": {"quality": 0}, "images": {"every_seconds": 0.2})",
        R"("path": "a.vtt", "video": {"quality": 0, "width": 1280}, "images": {"every_seconds": 0.1, "columns": 2, "rows": 2})",
        R"("path": "a.gif", "video": {"width": 1280})",
        R"("path": "a.webp", "video": {"quality": 0, "width": 1280})"));

}  // namespace
}  // namespace tidepool::test
