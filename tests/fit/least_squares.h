#pragma once

#include <span>
#include <vector>

namespace tidepool::fit {

struct Sample {
  std::vector<double> features;
  /// Above zero.
  double measured;
};

[[nodiscard]] double weighted_sum(std::span<const double> features, std::span<const double> weights);

/// Finds the non-negative weights with the least squared relative error, counting underestimates more than
/// overestimates. They are then scaled so that every prediction is at least `margin` times its measurement.
/// `samples` must not be empty.
[[nodiscard]] std::vector<double> covering_weights(std::span<const Sample> samples, double margin);

}  // namespace tidepool::fit
