#pragma once

#include <atomic>
#include <vector>

#include "service/pipeline/input/seek/pes_clock.h"

namespace tidepool::pipeline {

/// A part of a file in which the samples show no jump of the clock.
struct SteadyRange {
  /// They are sorted. The first is the one that the search began with.
  std::vector<ClockSample> samples;
  /// If the range ends early because the clock may jump, the file must be read up to this position.
  std::optional<std::uint64_t> read_to;
};

/// Finds how far a file's clock runs without a jump, from samples of it.
///
/// Two samples are evidence of a jump between them if the clock went back, or if it advanced by much more or
/// much less than the bytes between them account for. Such an interval is split until the evidence is gone or
/// the place is found. Where samples are cheap, so is every interval that is long enough to hold a forward
/// jump. Further samples then go to the intervals that fit the bitrate worst, to find small steps back.
class ClockSampler {
 public:
  struct SampledFile {
    std::uint64_t size = 0;
    /// A rough average.
    double bytes_per_second = 0;
    /// How many bytes lie between a random position and the next frame, on average.
    double bytes_to_next_frame = 0;
    /// Each sample costs a request.
    bool is_remote = false;
  };

  /// `movement` is incremented for each sample, and must outlive the sampler.
  ClockSampler(PesClock clock, const SampledFile& file, std::atomic<std::uint64_t>& movement);

  /// Returns the range from `from` to shortly before the time `until`, or to the first possible jump.
  [[nodiscard]] SteadyRange steady_range(ClockSample from, Time until);
  /// Returns a sample of the range, other than its first, that is shortly before `time`.
  [[nodiscard]] std::optional<ClockSample> sample_before(const SteadyRange& range, Time time);

 private:
  struct Interval;
  struct Search;

  [[nodiscard]] std::optional<ClockSample> take(std::uint64_t from, std::uint64_t to);
  void lay_grid(Search& search, double distance);
  void refine(Search& search);
  [[nodiscard]] Interval judge(const Search& search, ClockSample first, ClockSample last) const;
  [[nodiscard]] std::optional<ClockSample> split(const Interval& interval, double fraction);

  PesClock clock_;
  SampledFile file_;
  /// Samples that are closer than this many bytes would read a large share of the file.
  double least_step_;
  std::uint64_t samples_left_;
  std::atomic<std::uint64_t>& movement_;
};

}  // namespace tidepool::pipeline
