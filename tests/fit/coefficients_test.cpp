#include <set>

#include <gmock/gmock.h>

#include "service/pipeline/backends/software/memory_model.h"
#include "tests/fit/points.h"

namespace tidepool::fit {
namespace {

TEST(Coefficients, MatchTheModelsFeatures) {
  using Names = std::set<std::pair<std::string_view, std::string_view>>;
  Names features;
  for (const std::vector<Point>& points : {encoder_points(), decoder_points()}) {
    for (const Point& point : points) {
      for (const pipeline::software::Feature& feature : point.footprint.features) {
        features.emplace(point.footprint.model, feature.name);
      }
    }
  }
  Names fitted;
  for (const pipeline::software::Coefficient& entry : pipeline::software::fitted_coefficients()) {
    // x265 and SVT-AV1 have two models each, and there are points only for the installed version's.
    if (!(entry.model.starts_with("svt-av1") || entry.model.starts_with("x265")) ||
        features.contains({entry.model, "fixed"})) {
      fitted.emplace(entry.model, entry.feature);
    }
  }
  EXPECT_EQ(fitted, features) << "run ./dev fit";
}

TEST(EncoderBytes, AllowForTheGapsBetweenLargeX264FramesWhereHugePagesFillThem) {
  const auto more = [](std::uint32_t width, std::uint32_t height) {
    const auto chosen =
        codecs::choose(codecs::EncoderLibrary::x264, {.lookahead = 40, .threads = 1}, {width, height})
            .value();
    return pipeline::software::encoder_bytes(chosen, true) - pipeline::software::encoder_bytes(chosen, false);
  };
  EXPECT_EQ(more(320, 240), Bytes{});
  EXPECT_GE(more(1920, 1080), mib(2) * 40);
}

}  // namespace
}  // namespace tidepool::fit
