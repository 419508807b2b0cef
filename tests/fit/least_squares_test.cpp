#include "tests/fit/least_squares.h"

#include <gmock/gmock.h>

namespace tidepool::fit {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

TEST(CoveringWeights, FindAnExactModel) {
  const std::vector<Sample> samples{{{1, 1, 0}, 5}, {{1, 2, 0}, 8}, {{1, 10, 0}, 32}};
  EXPECT_THAT(covering_weights(samples, 1), ElementsAre(DoubleNear(2, 1e-6), DoubleNear(3, 1e-6), 0));
}

TEST(CoveringWeights, AreNeverNegativeAndLeaveTheMarginAboveTheWorstSample) {
  const std::vector<Sample> samples{{{1, 1}, 10}, {{1, 2}, 9}, {{1, 3}, 8}};
  EXPECT_THAT(covering_weights(samples, 1.1), ElementsAre(DoubleNear(11, 1e-6), 0));
}

}  // namespace
}  // namespace tidepool::fit
