#pragma once

#include <span>
#include <string>
#include <vector>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/backends/video_chain.h"
#include "service/pipeline/plan/measurements/store.h"

// Corrects the memory models of codecs and drivers by what earlier jobs of the same kind were observed to
// use. docs/internals/memory.md has the rules.
namespace tidepool::pipeline {

/// What one job was observed to use in one domain. The host's figures leave out an integrated GPU's memory.
struct Observation {
  Domain domain;
  Bytes peak;
  /// The most that the job's frame pools held.
  Bytes pooled;
  /// True if no job of this kind should need more. An observation that is not representative can only raise
  /// plans.
  bool representative = false;
  /// How far the job's floor could have risen within the limits. Plans are raised no further, because a kind
  /// of job that is always refused would never be measured again.
  Bytes room = Bytes::overflow();
};

/// Describes everything that a job's overheads in one domain depend on, apart from what its pictures show:
/// the installed libraries, the GPU's `driver`, the input's format and the effective settings. Jobs of one
/// kind share a measurement. Picture sizes count only roughly, since a measurement is kept as a ratio.
[[nodiscard]] std::string job_kind(const JobPlan& plan, std::span<const StageOverhead> overheads,
                                   const std::string& driver, const Domain& domain);

/// The modelled overheads of one plan in one domain.
class Calibration {
 public:
  /// `kind` is the key under which the measurement is stored.
  Calibration(Domain domain, std::string kind, Margins margins, std::span<const StageOverhead> overheads);

  [[nodiscard]] const Domain& domain() const { return domain_; }

  /// Scales the modelled overheads by the stored measurement, or adds the safety margin if there is none.
  Basis apply(const MeasurementStore& store, std::vector<StageOverhead>& overheads);
  /// The first representative observation replaces the estimate. Later observations raise the measurement at
  /// once, and lower it slowly.
  void record(const MeasurementStore& store, const Observation& observation) const;

 private:
  Domain domain_;
  std::string kind_;
  Margins margins_;
  Bytes modelled_;
  /// The sum of the overheads that depend on the input's data. A job may use any part of it.
  Bytes allowed_;
  /// The factor by which `apply` has scaled the models.
  double factor_ = 1;
};

}  // namespace tidepool::pipeline
