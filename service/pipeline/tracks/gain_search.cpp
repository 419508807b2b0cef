#include "service/pipeline/tracks/gain_search.h"

#include <algorithm>
#include <cmath>

namespace tidepool::pipeline {
namespace {

// The search aims to be this close to the goal, in LU, and accepts more once it has had `usual_trials`.
constexpr double close_miss = 0.4;
constexpr double tolerated_miss = 0.9;
constexpr int usual_trials = 4;
constexpr int most_trials = 8;
// The gain may exceed what the source lacks by this much, in dB, to make up for the limiter.
constexpr double most_make_up = 24;

}  // namespace

GainSearch::GainSearch(Loudness goal, bool lossy)
    : goal_(goal), ceiling_dbtp_(goal.true_peak_dbtp - (lossy ? 1 : 0.2)) {}

double GainSearch::miss_of(const Loudness& result) const { return std::abs(goal_.lufs - result.lufs); }

double GainSearch::excess_of(const Loudness& result) const {
  // Other decoders round differently.
  constexpr double reserve = 0.05;
  return result.true_peak_dbtp + reserve - goal_.true_peak_dbtp;
}

AudioGain GainSearch::gain() const {
  if (done_) {
    return best_ ? best_->gain : AudioGain{};
  }
  const bool limited = source_ && source_->true_peak_dbtp + gain_db_ > ceiling_dbtp_;
  return {gain_db_, limited ? std::optional{ceiling_dbtp_} : std::nullopt};
}

std::optional<Loudness> GainSearch::result() const {
  return best_ ? std::optional{best_->result} : std::nullopt;
}

bool GainSearch::has_succeeded() const {
  return best_ && excess_of(best_->result) <= 0 && miss_of(best_->result) <= tolerated_miss;
}

/// The limit on the peak comes before the loudness.
bool GainSearch::is_better_than_best(const Loudness& result) const {
  if (!best_ || excess_of(best_->result) > 0 || excess_of(result) > 0) {
    return !best_ || excess_of(result) < excess_of(best_->result);
  }
  // If the goal is missed anyway, a little more loudness is not worth much harder limiting.
  constexpr double worthwhile = 0.5;
  return miss_of(result) + (miss_of(result) > tolerated_miss ? worthwhile : 0) < miss_of(best_->result);
}

void GainSearch::record(Loudness measured) {
  if (!source_) {
    source_ = measured;
    done_ = measured.lufs <= absolute_gate_lufs;
    gain_db_ = goal_.lufs - measured.lufs;
    // The limiter begins to work at this drive.
    drive_ = -measured.true_peak_dbtp;
    level_ = measured.lufs - measured.true_peak_dbtp;
    return;
  }
  if (is_better_than_best(measured)) {
    best_ = GainTrial{gain(), measured};
  }
  ++trials_;
  const bool is_safe = excess_of(best_->result) <= 0;
  const bool is_close = miss_of(best_->result) <= (trials_ < usual_trials ? close_miss : tolerated_miss);
  const double tried = gain_db_;
  choose_next(measured);
  const bool is_exhausted = excess_of(measured) <= 0 && gain_db_ == tried;
  // While every trial has exceeded the limit, the search gets a few more.
  done_ =
      is_safe ? is_close || is_exhausted || trials_ >= most_trials : trials_ >= most_trials + usual_trials;
}

void GainSearch::choose_next(const Loudness& measured) {
  constexpr double least_slope = 0.1;
  constexpr double least_secant = 0.2;
  constexpr double largest_step = 12;
  constexpr double lowest_ceiling = -30;
  const bool limited = gain().ceiling_dbtp.has_value();
  // A ceiling above all the peaks has no effect, so a lower one counts from the highest peak.
  const double ceiling = std::min(ceiling_dbtp_, source_->true_peak_dbtp + gain_db_);
  const double drive = gain_db_ - ceiling;
  const double level = measured.lufs - ceiling;
  if (!limited) {
    slope_ = 1;
  } else if (std::abs(drive - drive_) > least_secant) {
    slope_ = std::clamp((level - level_) / (drive - drive_), least_slope, 1.0);
  }
  drive_ = drive;
  level_ = level;

  const double excess = excess_of(measured);
  // A codec's overshoot changes erratically with its input, so each further trial leaves more room for it.
  const double next_ceiling =
      excess > 0 ? std::max(ceiling - excess - 0.1 * (trials_ + 1), lowest_ceiling) : ceiling;
  // More drive gives more overshoot, so the last trials only turn the whole signal down.
  const bool backs_off = excess > 0 && trials_ >= most_trials - 1;
  const double step = backs_off ? 0 : (goal_.lufs - next_ceiling - level) / slope_;
  ceiling_dbtp_ = excess > 0 ? next_ceiling : ceiling_dbtp_;
  gain_db_ = std::min(next_ceiling + drive + std::clamp(step, -largest_step, largest_step),
                      goal_.lufs - source_->lufs + most_make_up);
}

}  // namespace tidepool::pipeline
