#include "service/pipeline/input/seek/clock_sampler.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <queue>
#include <utility>

#include "service/pipeline/input/timeline.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// A sample that is at most this long before a wanted time is near enough.
constexpr Time landing_precision = 2s;
/// The search for one timestamp gives up after this many bytes.
constexpr std::uint64_t longest_timestamp_search = mib(4).count();
/// This keeps the samples and their intervals within 2 MiB; see `seek_trial_bytes`.
constexpr std::uint64_t most_clock_samples = 16384;

double bytes_between(ClockSample first, ClockSample last) {
  return static_cast<double>(last.position - first.position);
}

/// The fraction of the way from `first` to `last` at which a sample should be shortly before `time`.
double fraction_before(Time time, ClockSample first, ClockSample last) {
  const double fraction =
      in_seconds(time - landing_precision / 2 - first.time) / in_seconds(last.time - first.time);
  return std::clamp(fraction, 0.001, 0.999);
}

/// The median is not affected by a few intervals that hold a jump.
std::optional<double> median_byte_rate(const std::vector<ClockSample>& samples) {
  std::vector<double> rates;
  for (std::size_t index = 1; index < samples.size(); ++index) {
    if (const Time length = samples[index].time - samples[index - 1].time; length > 0ns) {
      rates.push_back(bytes_between(samples[index - 1], samples[index]) / in_seconds(length));
    }
  }
  std::ranges::sort(rates);
  return rates.size() < 3 ? std::nullopt : std::optional{rates[rates.size() / 2]};
}

}  // namespace

struct ClockSampler::Interval {
  enum class Finding { steady, too_many_bytes, possible_jump, passes_goal };

  ClockSample first;
  ClockSample last;
  /// By how many seconds the clock's advance differs from what the bytes account for.
  double error = 0;
  Finding finding = Finding::steady;

  /// Intervals with a finding come first, in the file's order, since one jump makes all later ones needless.
  [[nodiscard]] bool operator<(const Interval& other) const {
    const auto urgency = [](const Interval& one) {
      return one.finding == Finding::steady ? std::pair{0, one.error}
                                            : std::pair{1, -static_cast<double>(one.first.position)};
    };
    return urgency(*this) < urgency(other);
  }
};

struct ClockSampler::Search {
  SteadyRange range;
  Time until;
  double bytes_per_second = 0;
  /// A longer interval is split even if its bytes account for it.
  Time longest_interval = Time::max();
};

ClockSampler::ClockSampler(PesClock clock, const SampledFile& file, std::atomic<std::uint64_t>& movement)
    : clock_(std::move(clock)),
      file_(file),
      least_step_(std::max(65536.0, 16 * file.bytes_to_next_frame)),
      // With more requests than this, reading through would be quicker.
      samples_left_(
          std::min(most_clock_samples, file.is_remote ? 128 + file.size / mib(1).count() : UINT64_MAX)),
      movement_(movement) {}

std::optional<ClockSample> ClockSampler::take(std::uint64_t from, std::uint64_t to) {
  if (samples_left_ == 0) {
    return std::nullopt;
  }
  --samples_left_;
  ++movement_;
  return clock_.first_in(from, std::min(to, from + longest_timestamp_search));
}

/// Samples until the clock has passed the goal or gone back.
void ClockSampler::lay_grid(Search& search, double distance) {
  const double step =
      std::max({distance / (file_.is_remote ? 6 : 768), 2 * file_.bytes_per_second, least_step_});
  if (!file_.is_remote) {
    const Seconds step_length{step / file_.bytes_per_second};
    search.longest_interval = std::chrono::ceil<Time>(step_length);
  }
  const std::uint64_t near_end = file_.size - std::min(file_.size, static_cast<std::uint64_t>(least_step_));
  std::vector<ClockSample>& samples = search.range.samples;
  for (ClockSample last = samples.back(); last.time <= search.until && last.position < near_end;
       last = samples.back()) {
    // The steps are uneven, so that they cannot keep pace with a clock that starts afresh at even intervals.
    const double share = 1 - std::fmod(static_cast<double>(samples.size()) * std::numbers::phi, 1) / 2;
    const std::uint64_t position =
        std::min(last.position + static_cast<std::uint64_t>(step * share), near_end);
    const std::optional<ClockSample> sample = take(position, file_.size);
    if (!sample) {
      search.range.read_to = position + longest_timestamp_search;
      return;
    }
    samples.push_back(*sample);
    if (sample->time <= last.time) {
      return;
    }
  }
}

ClockSampler::Interval ClockSampler::judge(const Search& search, ClockSample first, ClockSample last) const {
  using enum Interval::Finding;
  const Time length = last.time - first.time;
  const double bytes = bytes_between(first, last);
  Interval interval{first, last, std::abs(in_seconds(length) - bytes / search.bytes_per_second)};
  const bool is_unexplained = interval.error > in_seconds(InputTimeline::max_pause) / 2;
  if (last.time > search.until) {
    interval.finding = passes_goal;
  } else if (length <= 0ns ||
             (length > InputTimeline::max_pause && (is_unexplained || length > search.longest_interval))) {
    interval.finding = possible_jump;
  } else if (is_unexplained && bytes > least_step_) {
    interval.finding = too_many_bytes;
  }
  return interval;
}

std::optional<ClockSample> ClockSampler::split(const Interval& interval, double fraction) {
  constexpr double smallest_interval = 4096;
  const double bytes = bytes_between(interval.first, interval.last);
  std::optional<ClockSample> sample;
  std::uint64_t end = interval.last.position;
  // The interval may end with one large frame, so earlier places are tried too.
  for (int tries = 0; tries < 3 && !sample && bytes >= smallest_interval; ++tries, fraction /= 8) {
    const std::uint64_t position = interval.first.position + 1 + static_cast<std::uint64_t>(bytes * fraction);
    sample = take(position, std::exchange(end, position));
  }
  return sample;
}

void ClockSampler::refine(Search& search) {
  using enum Interval::Finding;
  constexpr double least_error = 0.4;
  SteadyRange& range = search.range;
  std::priority_queue<Interval> intervals;
  const auto add = [&](ClockSample first, ClockSample last) {
    if (const Interval interval = judge(search, first, last);
        interval.finding != steady || interval.error > least_error) {
      intervals.push(interval);
    }
  };
  for (std::size_t index = 1; index < range.samples.size(); ++index) {
    add(range.samples[index - 1], range.samples[index]);
  }
  std::size_t spare_samples = 12 + (file_.is_remote ? 0 : range.samples.size() / 2);
  std::uint64_t end = range.samples.back().position;
  while (!intervals.empty() && (intervals.top().finding != steady || spare_samples > 0)) {
    const Interval interval = intervals.top();
    intervals.pop();
    if (interval.first.position >= end) {
      continue;
    }
    if (interval.finding == passes_goal && search.until - interval.first.time <= landing_precision) {
      end = interval.first.position;
      range.read_to.reset();
      continue;
    }
    spare_samples -= interval.finding == steady ? 1 : 0;
    const bool interpolates =
        interval.finding == passes_goal && interval.error < in_seconds(InputTimeline::max_pause);
    const std::optional<ClockSample> middle =
        split(interval, interpolates ? fraction_before(search.until, interval.first, interval.last) : 0.5);
    // Bytes in which no frame starts are one large frame or damage, and not a part with another clock.
    const bool is_harmless =
        interval.finding == steady || (interval.finding == too_many_bytes && samples_left_ > 0);
    if (middle) {
      range.samples.push_back(*middle);
      add(interval.first, *middle);
      add(*middle, interval.last);
    } else if (!is_harmless) {
      end = interval.first.position;
      range.read_to = interval.last.position;
    }
  }
  std::erase_if(range.samples, [&](const ClockSample& sample) { return sample.position > end; });
  std::ranges::sort(range.samples, {}, &ClockSample::position);
}

SteadyRange ClockSampler::steady_range(ClockSample from, Time until) {
  // Fewer bytes than this are read sooner than they are sampled.
  const Bytes least_distance = file_.is_remote ? mib(2) : kib(128);
  Search search{{{from}}, until};
  const double distance = std::min(in_seconds(until - from.time) * file_.bytes_per_second,
                                   static_cast<double>(file_.size - std::min(file_.size, from.position)));
  if (distance >= static_cast<double>(least_distance.count())) {
    lay_grid(search, distance);
    search.bytes_per_second = median_byte_rate(search.range.samples).value_or(file_.bytes_per_second);
    refine(search);
  }
  return std::move(search.range);
}

std::optional<ClockSample> ClockSampler::sample_before(const SteadyRange& range, Time time) {
  const auto later = std::ranges::upper_bound(range.samples, time, {}, &ClockSample::time);
  if (later == range.samples.begin()) {
    return std::nullopt;
  }
  Interval around{later[-1], later == range.samples.end() ? later[-1] : *later};
  for (int tries = 0; tries < 4 && time - around.first.time > landing_precision; ++tries) {
    const auto middle = around.last.time > time
                            ? split(around, fraction_before(time, around.first, around.last))
                            : std::nullopt;
    if (!middle || middle->time <= around.first.time || middle->time >= around.last.time) {
      break;
    }
    (middle->time <= time ? around.first : around.last) = *middle;
  }
  return around.first.position == range.samples.front().position ? std::nullopt : std::optional{around.first};
}

}  // namespace tidepool::pipeline
