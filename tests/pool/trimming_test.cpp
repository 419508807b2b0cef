#include "pool/trimming.h"

#include <gtest/gtest.h>

namespace tidepool {
namespace {

using namespace std::chrono_literals;

/// Simulates a pool with a floor of 6, which is checked ten times a second.
class Trimming : public testing::Test {
 protected:
  /// `used` returns the number of frames in use at each check.
  template <class Used>
  void run(std::chrono::milliseconds time, bool active, bool recalled, const Used& used) {
    for (const auto end = now + time; now < end; now += 100ms) {
      const std::uint64_t in_use = used(++checks);
      allocations += in_use - std::min(in_use, frames);
      frames = std::max(frames, in_use);
      acquisitions += active ? 1 : 0;
      frames =
          policy.frames_to_keep({frames, frames - in_use, frames - in_use, acquisitions}, 6, recalled, now)
              .value_or(frames);
    }
  }
  static auto steady(std::uint64_t used) {
    return [used](int /*check*/) { return used; };
  }

  TrimPolicy policy;
  TrimPolicy::Time now;
  std::uint64_t frames = 12;
  std::uint64_t acquisitions = 0;
  std::uint64_t allocations = 0;
  int checks = 0;
};

TEST_F(Trimming, AnInactivePoolFreesAllItsIdleFrames) {
  run(2s, false, false, steady(2));
  EXPECT_EQ(frames, 12U);
  run(2s, false, false, steady(2));
  EXPECT_EQ(frames, 2U);
}

TEST_F(Trimming, AnActivePoolSlowlyFreesUnusedFramesDownToItsFloor) {
  run(20s, true, false, steady(8));
  EXPECT_EQ(frames, 12U);
  run(20s, true, false, steady(8));
  EXPECT_EQ(frames, 9U);
  run(2min, true, false, steady(1));
  EXPECT_EQ(frames, 6U);
}

TEST_F(Trimming, ANeedThatRecursWithEachGroupOfPicturesNeverAllocatesAgain) {
  run(1h, true, false, [](int check) { return check % 100 == 0 ? 12U : 3U; });
  EXPECT_EQ(allocations, 0U);
}

TEST_F(Trimming, ARecallAlsoFreesUnusedFramesOfTheFloor) {
  run(1500ms, true, true, steady(3));
  EXPECT_EQ(frames, 3U);
  run(1min, true, true, [](int check) { return check % 5 == 0 ? 3U : 1U; });
  EXPECT_EQ(allocations, 0U);
}

}  // namespace
}  // namespace tidepool
