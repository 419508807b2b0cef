#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <tidepool/pool/bytes.h>

namespace tidepool::pipeline {

/// A part of what a codec library holds, in bytes as far as its source tells them.
struct Feature {
  std::string_view name;
  double bytes;
  /// An encoder has it for each frame that waits to be coded.
  bool for_waiting_frames = false;
};

/// The parts of one codec's memory at one setting. The same model always has the same features, in the same
/// order.
struct Footprint {
  std::string_view model;
  std::vector<Feature> features;
};

struct Coefficient {
  std::string_view model;
  std::string_view feature;
  double weight;
};

/// What `./dev fit` found.
[[nodiscard]] std::span<const Coefficient> fitted_coefficients();

/// The weighted sum of the features. One that has not been fitted counts as it stands.
[[nodiscard]] Bytes predict(const Footprint& footprint);

}  // namespace tidepool::pipeline
