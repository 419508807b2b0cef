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

/// The weights, none negative, with the least squared relative error, where too little counts for more than
/// too much; then scaled so that every sample is predicted at `margin` times its measure or more. There must
/// be a sample.
[[nodiscard]] std::vector<double> covering_weights(std::span<const Sample> samples, double margin);

}  // namespace tidepool::fit
