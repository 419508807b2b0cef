#include "service/pipeline/plan/measurements/calibration.h"

#include <algorithm>
#include <cmath>

namespace tidepool::pipeline {
namespace {

/// A measurement above the estimate gets only a small margin, because the margin can make a job too large for
/// its budget.
constexpr double margin_above_estimate = 1.03;
/// The store keeps four decimals.
constexpr double rounding = 1e-4;
/// A lower observation moves the measurement this fraction of the way down to it.
constexpr double downward_step = 1.0 / 8;

Bytes scaled_by(Bytes bytes, double factor) {
  return Bytes{static_cast<std::uint64_t>(std::ceil(static_cast<double>(bytes.count()) * factor))};
}

}  // namespace

Calibration::Calibration(Domain domain, std::string kind, Margins margins,
                         std::span<const StageOverhead> overheads)
    : domain_(std::move(domain)), kind_(std::move(kind)), margins_(margins) {
  for (const StageOverhead& held : overheads) {
    if (held.domain == domain_) {
      (held.follows_data ? allowed_ : modelled_) += held.bytes;
    }
  }
}

Basis Calibration::apply(const MeasurementStore& store, std::vector<StageOverhead>& overheads) {
  if (modelled_.overflowed()) {
    return Basis::estimated;
  }
  const std::optional<double> measured = store.read(kind_);
  double factor = margins_.estimated;
  if (measured) {
    factor = *measured > factor ? *measured * margin_above_estimate
                                : std::min(*measured * margins_.measured, factor);
  }
  factor_ = factor;
  if (factor > 1) {
    overheads.push_back(
        {domain_, "models", measured ? reason::measured : reason::margin, scaled_by(modelled_, factor - 1)});
  }
  for (StageOverhead& held : overheads) {
    if (factor < 1 && held.domain == domain_ && !held.follows_data) {
      held.bytes = scaled_by(held.bytes, factor);
    }
  }
  return measured ? Basis::measured : Basis::estimated;
}

void Calibration::record(const MeasurementStore& store, const Observation& observation) const {
  const Bytes used = observation.peak - observation.pooled;
  if (used == Bytes{} || modelled_ == Bytes{}) {
    return;
  }
  // It is unknown how much of the peak was the input's data, so the true ratio to the models lies between
  // `least` and `most`.
  const auto over_models = [&](Bytes bytes) {
    return static_cast<double>(bytes.count()) / static_cast<double>(modelled_.count());
  };
  const double most_that_fits = (factor_ + over_models(observation.room)) / margin_above_estimate - rounding;
  const double least = std::min(over_models(used - allowed_), most_that_fits);
  const double most = over_models(used);
  store.update(kind_, [&](std::optional<double> known) -> std::optional<double> {
    const double before = known.value_or(margins_.estimated);
    if (least > before) {
      return least;
    }
    if (!observation.representative) {
      return std::nullopt;
    }
    const double seen = std::min(before, most);
    return known ? before - (before - seen) * downward_step : seen;
  });
}

}  // namespace tidepool::pipeline
