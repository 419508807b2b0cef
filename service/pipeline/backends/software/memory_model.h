#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <tidepool/pool/bytes.h>

namespace tidepool::pipeline::software {

inline constexpr double mebibyte = 1 << 20;

/// One part of a codec library's memory, in bytes as worked out from the library's source code.
struct Feature {
  std::string_view name;
  double bytes;
  /// This part grows with the number of frames that wait in an encoder.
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

/// The weights that `./dev fit` derived from measurements.
[[nodiscard]] std::span<const Coefficient> fitted_coefficients();

/// The weighted sum of the features. A feature without a fitted weight has a weight of one.
[[nodiscard]] Bytes predict(const Footprint& footprint);

}  // namespace tidepool::pipeline::software
