#include <array>

#include "service/pipeline/engines/common/memory_model.h"

namespace tidepool::pipeline {

std::span<const Coefficient> fitted_coefficients() {
  // `./dev fit` prints these lines.
  static constexpr auto table = std::to_array<Coefficient>({
      {"x264", "fixed", 8},
      {"x264", "waiting frames", 1.1},
      {"x265", "fixed", 16},
      {"x265", "threads", 4},
      {"svt-av1", "fixed", 100},
      {"svt-av1", "waiting frames", 3},
      {"svt-av1", "picture tables", 100},
      {"vp9", "fixed", 16},
      {"vp9", "picture tables", 30},
  });
  return table;
}

}  // namespace tidepool::pipeline
