#include "service/pipeline/backends/software/memory_model.h"

#include <algorithm>
#include <cmath>

namespace tidepool::pipeline::software {

Bytes predict(const Footprint& footprint) {
  const std::span<const Coefficient> table = fitted_coefficients();
  double sum = 0;
  for (const Feature& feature : footprint.features) {
    const auto found = std::ranges::find_if(table, [&](const Coefficient& entry) {
      return entry.model == footprint.model && entry.feature == feature.name;
    });
    sum += feature.bytes * (found == table.end() ? 1 : found->weight);
  }
  return Bytes{static_cast<std::uint64_t>(std::ceil(sum))};
}

}  // namespace tidepool::pipeline::software
