#pragma once

#include <span>
#include <string>
#include <vector>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/backends/engine.h"
#include "service/pipeline/plan/measurements/store.h"

// Corrects the models of codecs and drivers by what earlier jobs of the same kind were seen to use.
// docs/sizing.md has the rules.
namespace tidepool::pipeline {

/// What one job was seen to use in one domain. An integrated GPU's memory is not in the host's figures.
struct Observation {
  Domain domain;
  Bytes peak;
  /// The most that its frame pools held.
  Bytes pooled;
  /// No job of its kind should need more. Otherwise the observation can only raise plans.
  bool representative = false;
  /// How far its floor could have risen within the limits. Plans are raised no further, since a kind of job
  /// that is always refused would never be measured again.
  Bytes room = Bytes::overflow();
};

/// The overheads of one plan in one domain, as the models gave them.
class Calibration {
 public:
  /// `kind` is the key of its measurement.
  Calibration(Domain domain, std::string kind, Margins margins, std::span<const Holding> overheads);

  [[nodiscard]] const Domain& domain() const { return domain_; }

  /// Puts the store's measurement in place of the models' figures, or adds the margin for having none.
  Basis apply(const MeasurementStore& store, std::vector<Holding>& overheads);
  /// The first representative observation replaces the estimate. Later ones raise the measurement at once,
  /// and lower it slowly.
  void record(const MeasurementStore& store, const Observation& observation) const;

 private:
  Domain domain_;
  std::string kind_;
  Margins margins_;
  Bytes modelled_;
  /// The sum of the overheads that depend on the input's data, of which a job may use any part.
  Bytes allowed_;
  /// What `apply` has multiplied the models by.
  double factor_ = 1;
};

}  // namespace tidepool::pipeline
