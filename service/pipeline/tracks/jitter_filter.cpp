#include "service/pipeline/tracks/jitter_filter.h"

#include <algorithm>

namespace tidepool::pipeline {

void JitterFilter::push(std::optional<Time> start, Time length) {
  waiting_.push_back({start ? std::optional{*start - pushed_} : std::nullopt, length});
  pushed_ += length;
}

Time JitterFilter::confirmed_origin() const {
  if (!waiting_.front().origin) {
    return *origin_;
  }
  Time lowest = *waiting_.front().origin;
  Time highest = lowest;
  for (const QueuedFrame& frame : waiting_) {
    lowest = std::min(lowest, frame.origin.value_or(lowest));
    highest = std::max(highest, frame.origin.value_or(highest));
    if (lowest <= *origin_ + tolerance && highest >= *origin_ - tolerance) {
      return *origin_;
    }
  }
  return std::clamp(*origin_, lowest, highest);
}

bool JitterFilter::is_ready() const {
  return !waiting_.empty() && (!origin_ || confirmed_origin() == *origin_ || pushed_ - popped_ >= max_jitter);
}

std::optional<Time> JitterFilter::pop(bool ended) {
  const Time origin = origin_ ? confirmed_origin() : waiting_.front().origin.value_or(Time{});
  // No later frames can show that a track's last burst is jitter, so it is assumed to be if earlier jitter
  // was as large.
  const bool may_be_last_burst = ended && origin_ && origin <= *origin_ + largest_delay_;
  const bool moves = origin != origin_ && !may_be_last_burst;
  const Time start = origin + popped_;
  origin_ = moves ? origin : origin_;
  if (const Time late = waiting_.front().origin.value_or(*origin_) - *origin_; late < max_jitter) {
    largest_delay_ = std::max(largest_delay_, late);
  }
  popped_ += waiting_.front().length;
  waiting_.pop_front();
  return moves ? std::optional{start} : std::nullopt;
}

}  // namespace tidepool::pipeline
