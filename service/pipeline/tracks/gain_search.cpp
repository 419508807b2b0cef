#include "service/pipeline/tracks/gain_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tidepool::pipeline {
namespace {

// The search aims to be this close to the goal, in LU, and accepts more once it has had `usual_trials`.
constexpr double close_miss = 0.4;
constexpr double tolerated_miss = 0.9;
constexpr int usual_trials = 4;
constexpr int most_trials = 10;
// The gain may exceed what the source lacks by this much, in dB, to make up for the limiter.
constexpr double most_make_up = 40;
// The first ceiling is this far below the limit, in dB, for what comes after the limiter.
constexpr double lossy_allowance = 1;
constexpr double lossless_allowance = 0.2;
// Below this slope, the limiter takes most of any further gain.
constexpr double flat_slope = 0.3;

}  // namespace

GainSearch::GainSearch(Loudness goal, bool lossy)
    : goal_(goal), ceiling_dbtp_(goal.true_peak_dbtp - (lossy ? lossy_allowance : lossless_allowance)) {}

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
  const std::pair tried{gain_db_, ceiling_dbtp_};
  choose_next(measured);
  const bool is_exhausted = tried == std::pair{gain_db_, ceiling_dbtp_};
  // While every trial has exceeded the limit, the search gets a few more.
  done_ = is_safe ? is_close || is_exhausted || trials_ >= most_trials : trials_ >= most_trials + 2;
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

  // More drive gives more overshoot, so the last trials only turn the whole signal down.
  const bool backs_off = excess_of(measured) > 0 && trials_ >= most_trials - 1;
  const double next = std::max(next_ceiling(ceiling, measured), lowest_ceiling);
  const double step = backs_off ? 0 : (goal_.lufs - next - level) / slope_;
  const double plain_gain = goal_.lufs - source_->lufs;
  gain_db_ =
      std::min(next + drive + std::clamp(step, -largest_step, largest_step), plain_gain + most_make_up);
  // Where the curve is flat, a step back can be far too long. A limiter never adds loudness.
  gain_db_ = limited && !backs_off && slope_ < flat_slope ? std::max(gain_db_, plain_gain) : gain_db_;
  ceiling_dbtp_ = next == ceiling ? ceiling_dbtp_ : next;
}

/// A codec's overshoot changes erratically with its input. FFmpeg's AAC encoder can add 6 dB to one click at
/// one gain, and nothing at the next.
double GainSearch::next_ceiling(double ceiling, const Loudness& measured) const {
  const double excess = excess_of(measured);
  if (excess > 0) {
    return ceiling - excess - 0.1 * (trials_ + 1);
  }
  // Room that the codec has not used is taken back if the loudness needs it.
  const bool needs_room = measured.lufs < goal_.lufs && -excess > (slope_ < flat_slope ? 0.5 : 1.2);
  return needs_room ? std::min(ceiling - 0.7 * excess, goal_.true_peak_dbtp - lossless_allowance) : ceiling;
}

}  // namespace tidepool::pipeline
