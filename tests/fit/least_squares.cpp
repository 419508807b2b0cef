#include "tests/fit/least_squares.h"

#include <algorithm>
#include <numeric>

namespace tidepool::fit {

double weighted_sum(std::span<const double> features, std::span<const double> weights) {
  return std::inner_product(features.begin(), features.end(), weights.begin(), 0.0);
}

std::vector<double> covering_weights(std::span<const Sample> samples, double margin) {
  // Coordinate descent: the problem is convex and tiny, so many sweeps can replace an active-set method.
  constexpr int sweeps = 50'000;
  // Penalising underestimates here reduces the final scaling, which would raise every prediction alike.
  constexpr double shortfall_cost = 30;
  std::vector<double> weights(samples.front().features.size());
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (std::size_t feature = 0; feature < weights.size(); ++feature) {
      double slope = 0;
      double curvature = 0;
      for (const Sample& sample : samples) {
        const double share = sample.features[feature] / sample.measured;
        const double error = 1 - weighted_sum(sample.features, weights) / sample.measured;
        slope += share * error * (error > 0 ? shortfall_cost : 1);
        curvature += share * share * shortfall_cost;
      }
      weights[feature] = curvature > 0 ? std::max(0.0, weights[feature] + slope / curvature) : 0;
    }
  }
  double scale = 0;
  for (const Sample& sample : samples) {
    scale = std::max(scale, margin * sample.measured / weighted_sum(sample.features, weights));
  }
  std::ranges::transform(weights, weights.begin(), [&](double weight) { return weight * scale; });
  return weights;
}

}  // namespace tidepool::fit
