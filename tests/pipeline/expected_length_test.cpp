// The length of an input that states none, and the engine that `auto` chooses by it.

#include <fmt/format.h>

#include "service/pipeline/backends/nvidia/nvidia.h"
#include "service/pipeline/input/details.h"
#include "tests/pipeline/clips.h"
#include "tests/support/cuda/fake_driver.h"
#include "tests/support/environment.h"

namespace tidepool::test {
namespace {

class ExpectedLength : public Clips {
 protected:
  [[nodiscard]] double seconds_in(const std::string& name) const {
    return std::chrono::duration<double>{must(probe(folder / name)).details->expected_length}.count();
  }

  void repeat(const std::string& part, int count, const std::string& name) const {
    shell(fmt::format("yes {} | head -{} | xargs cat > {}", part, count, name));
  }
};

TEST_F(ExpectedLength, OfARawStreamDoesNotDependOnItsBitsPerPixel) {
  make("lean.h264", picture("640x480") + "-preset ultrafast -crf 40");
  make("rich.h264", picture("160x120") + "-preset ultrafast -vf noise=alls=40:allf=t -crf 10");
  make("still.h264",
       "-f lavfi -i color=size=640x480:duration=0.04,noise=alls=60,loop=49:1 -preset ultrafast -qp 24");
  make("fast.h265",
       "-f lavfi -i testsrc=duration=2:rate=60 -preset ultrafast -x265-params log-level=error -pix_fmt "
       "yuv420p");
  make("old.m2v", picture());
  for (const std::string name : {"lean.h264", "rich.h264", "still.h264", "fast.h265", "old.m2v"}) {
    repeat(name, 60, "long-" + name);
    EXPECT_NEAR(seconds_in("long-" + name), 120, 30) << name;
  }
}

TEST_F(ExpectedLength, OfAFileWithTimestampsComesFromThose) {
  make("part.webm", picture() + "-c:v libvpx -deadline realtime -cpu-used 8");
  make("live.webm", "-stream_loop 59 -i part.webm -c copy -live 1");
  EXPECT_NEAR(seconds_in("live.webm"), 120, 6);

  make("part.ts", "-stream_loop 4 -i part.webm -preset ultrafast");
  EXPECT_NEAR(seconds_in("part.ts"), 10, 0.2);
  // The first and the last timestamp of this one are ten seconds apart.
  repeat("part.ts", 12, "joined.ts");
  EXPECT_NEAR(seconds_in("joined.ts"), 120, 40);
}

TEST_F(ExpectedLength, DecidesWhetherAutoTakesAnNvidiaGpu) {
  FakeCudaDriver* driver = FakeCudaDriver::find();
  if (driver == nullptr) {
    GTEST_SKIP() << "the fake CUDA driver is not on the library path";
  }
  driver->configure({});
  const ScratchFolder shared;
  const Variable budget_folder{"TIDEPOOL_BUDGET_DIR", (shared / ".").string()};
  make("part.h264", "-f lavfi -i color=size=3840x2160:rate=25 -frames:v 25 -preset ultrafast");
  const VideoTrack video = *must(probe(folder / "part.h264")).video;
  int seconds = 1;
  const VideoSettings settings{.height = 2160, .speed = Speed::veryfast};
  const std::array renditions{pipeline::Rendition{.settings = settings, .picture = {3840, 2160}}};
  while (!pipeline::nvidia::is_faster({video, renditions, seconds * 25.0}, false)) {
    ASSERT_LT(++seconds, 1000);
  }
  seconds = 2 * seconds + 1;
  repeat("part.h264", seconds, "in.h264");
  const auto engine_for = [&](Trim trim) {
    Job asked = job("in.h264", "out.mp4", settings);
    asked.engine = Engine::automatic;
    asked.trim = trim;
    return must(plan_job(asked)).effective.engine;
  };
  using std::chrono::milliseconds;
  EXPECT_EQ(engine_for({}), Engine::nvidia);
  EXPECT_EQ(engine_for({.end = milliseconds{80}}), Engine::software);
  // The frames before this trim are decoded too.
  EXPECT_EQ(engine_for({milliseconds{seconds * 1000 - 80}, milliseconds{seconds * 1000}}), Engine::nvidia);
}

}  // namespace
}  // namespace tidepool::test
