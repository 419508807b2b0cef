#include "pool/growth.h"

#include <algorithm>
#include <utility>

namespace tidepool {
namespace {

using namespace std::chrono_literals;

// Starvation must last this long, because a frame passing from a queue to an element makes both look idle.
constexpr GrowthPolicy::Duration min_starvation = 2ms;
constexpr GrowthPolicy::Duration min_borrow_delay = 1s;
constexpr GrowthPolicy::Duration min_headroom_delay = 100ms;
// The delay before borrowing is multiplied by this for each sign that a stage is slow rather than blocked.
constexpr int slow_stage_factor = 8;
constexpr GrowthPolicy::Duration late_return = 50ms;
constexpr GrowthPolicy::Duration min_surplus_time = 5s;
constexpr unsigned max_doublings = 8;
constexpr unsigned max_halvings = 6;
// A refusal is ignored for this long, because an application behind appsink may release frames at any time.
constexpr GrowthPolicy::Duration grace = 3s;
// A busy stage gets at least this long, so a short timeout cannot mistake a slow encoder for a deadlock.
constexpr GrowthPolicy::Duration min_blocked_time = 10s;

}  // namespace

std::uint64_t GrowthPolicy::allowed_frames(bool recalled) const {
  return floor() + borrowed_ + live_ + (recalled ? 0 : on_demand_ + (circulating_ ? configured_ : 0));
}

GrowthPolicy::Growth GrowthPolicy::decide(const ProducerWait& wait) const {
  if (wait.downstream == Downstream::paused) {
    return Growth::none;
  }
  if (wait.downstream == Downstream::starving) {
    const Duration for_application =
        circulating_ ? std::max(min_headroom_delay, 4 * longest_wait_) : 5 * min_starvation;
    return wait.unchanged >= (wait.application_holds ? for_application : min_starvation) ? Growth::learn
                                                                                         : Growth::none;
  }
  // A slow encoder is no reason to grow, so the delay scales with the longest wait so far. It halves with
  // each borrowed frame that fails to end the stall.
  const bool looks_blocked = wait.multiple_tracks && !wait.computing;
  const bool has_headroom = circulating_ && on_demand_ + borrowed_ + configured_ < headroom_;
  Duration delay = looks_blocked && has_headroom ? min_headroom_delay : min_borrow_delay;
  delay *= wait.multiple_tracks ? 1 : slow_stage_factor;
  delay *= wait.computing ? slow_stage_factor : 1;
  delay = std::max(delay, 4 * longest_wait_) / (1U << std::min(borrowed_in_a_row_, max_halvings));
  return wait.waited >= delay ? Growth::borrow : Growth::none;
}

void GrowthPolicy::grew(Growth growth) {
  if (growth == Growth::learn) {
    ++learned_;
  } else if (growth == Growth::borrow) {
    ++borrowed_;
    ++borrowed_in_a_row_;
  }
}

void GrowthPolicy::frame_arrived(bool awaited, std::uint64_t queued, std::uint64_t frames, Time now) {
  producer_waited_ = false;
  if (awaited && on_demand_ + configured_ < headroom_ && frames >= allowed_frames(false)) {
    ++on_demand_;
    regrowths_ += std::exchange(released_, false) ? 1 : 0;
    low_water_.reset();
    return;
  }
  low_water_ = low_water_ ? QueueLowWater{low_water_->since, std::min(low_water_->least, queued)}
                          : QueueLowWater{now, queued};
  if (now - low_water_->since >= min_surplus_time * (1U << std::min(regrowths_, max_doublings))) {
    // Frames that stayed queued throughout did not help throughput. One is kept to avoid oscillation.
    if (low_water_->least > 1 && on_demand_ > 0) {
      on_demand_ -= std::min(on_demand_, low_water_->least - 1);
      released_ = true;
    }
    low_water_.reset();
  }
}

void GrowthPolicy::shrank_to(std::uint64_t frames) {
  const std::uint64_t lent = frames - std::min(frames, floor() + configured_);
  borrowed_ = std::min(borrowed_, lent);
  on_demand_ = std::min(on_demand_, lent - borrowed_);
}

void GrowthPolicy::frame_returned() {
  circulating_ = true;
  borrowed_in_a_row_ = 0;
}

void GrowthPolicy::wait_ended(const ProducerWait& wait) {
  longest_wait_ = std::max(longest_wait_, wait.waited);
  producer_waited_ = true;
  // The application returned a frame without being given another, so it was slow rather than starving. The
  // learned frames were only a backlog, and become headroom that can be recalled.
  if (wait.application_holds && wait.downstream == Downstream::starving && wait.unchanged >= late_return) {
    on_demand_ += std::exchange(learned_, 0);
  }
}

GrowthPolicy::Alarm GrowthPolicy::alarm(Downstream downstream, Duration refused_for, bool can_fit,
                                        Duration timeout) {
  if (downstream == Downstream::paused || refused_for < grace) {
    return Alarm::none;
  }
  // A stage that is blocked may be waiting, through a muxer, for the very frame that was refused.
  const bool cannot_recover = downstream == Downstream::starving && !can_fit;
  return cannot_recover ||
                 refused_for >=
                     std::max(timeout, downstream == Downstream::starving ? grace : min_blocked_time)
             ? Alarm::fail
             : Alarm::warn;
}

GrowthPolicy::Duration GrowthPolicy::poll_interval(Duration waited) {
  return std::clamp<Duration>(waited / 4, min_starvation, 100ms);
}

}  // namespace tidepool
