#pragma once

#include "service/pipeline/tracks/audio_gain.h"
#include "service/pipeline/tracks/loudness_meter.h"

namespace tidepool::pipeline {

/// Finds the gain that brings one track to a loudness within a true-peak limit. No formula says how much
/// loudness a limiter or a lossy codec takes, or how far the codec raises the peaks, so each gain is tried
/// and its result is measured. The search itself only does arithmetic.
class GainSearch {
 public:
  /// `goal` has the loudness to reach and the limit on the true peak.
  GainSearch(Loudness goal, bool lossy);

  /// Takes the loudness of the source at the first call, and afterwards the result of `gain()`.
  void record(Loudness measured);

  [[nodiscard]] bool knows_source() const { return source_.has_value(); }
  [[nodiscard]] bool is_done() const { return done_; }
  /// The gain to try next. Once the search is done, it is the best of those that were tried.
  [[nodiscard]] AudioGain gain() const;
  /// Once the search is done: what `gain()` gives. It is empty if the source has no loudness to measure.
  [[nodiscard]] std::optional<Loudness> result() const;
  /// Whether the result is within 1 LU of the goal, and within its limit.
  [[nodiscard]] bool has_succeeded() const;

 private:
  struct GainTrial {
    AudioGain gain;
    Loudness result;
  };

  [[nodiscard]] double miss_of(const Loudness& result) const;
  [[nodiscard]] double excess_of(const Loudness& result) const;
  [[nodiscard]] bool is_better_than_best(const Loudness& result) const;
  void choose_next(const Loudness& measured);
  [[nodiscard]] double next_ceiling(double ceiling, const Loudness& measured) const;

  Loudness goal_;
  std::optional<Loudness> source_;
  double gain_db_ = 0;
  double ceiling_dbtp_;
  /// The loudness above the ceiling depends only on the drive, which is the gain less the ceiling. These are
  /// the last known point of that curve, and its slope there.
  double drive_ = 0;
  double level_ = 0;
  double slope_ = 1;
  int trials_ = 0;
  std::optional<GainTrial> best_;
  bool done_ = false;
};

}  // namespace tidepool::pipeline
