#include "pool/growth.h"

#include <algorithm>

namespace tidepool {
namespace {

using namespace std::chrono_literals;

// A frame between a queue and the next element makes both look idle for an instant.
constexpr GrowthPolicy::Duration starving_confirmed = 2ms;
constexpr GrowthPolicy::Duration least_patience = 1s;
constexpr unsigned most_halvings = 6;
// Time for a stage that releases frames from a thread of its own, such as an application behind appsink.
constexpr GrowthPolicy::Duration grace = 3s;
// So that a short timeout does not take a slow encoder for a deadlock.
constexpr GrowthPolicy::Duration least_blocked = 10s;

}  // namespace

std::uint64_t GrowthPolicy::allowance(bool recalled) const {
  return recalled ? floor() : floor() + borrowed_ + (circulating_ ? headroom_ : 0);
}

GrowthPolicy::Growth GrowthPolicy::decide(Downstream downstream, Duration waited, Duration unchanged) const {
  if (downstream == Downstream::paused) {
    return Growth::none;
  }
  if (downstream == Downstream::starving) {
    return unchanged >= starving_confirmed ? Growth::learn : Growth::none;
  }
  // A slow encoder is no reason to grow, so patience follows the pace seen so far. It halves with each frame
  // that fails to get things moving.
  const Duration patience = std::max(least_patience, 4 * longest_wait_);
  return waited >= patience / (1U << std::min(borrowed_in_a_row_, most_halvings)) ? Growth::borrow
                                                                                  : Growth::none;
}

void GrowthPolicy::grew(Growth growth) {
  if (growth == Growth::learn) {
    ++learned_;
  } else if (growth == Growth::borrow) {
    ++borrowed_;
    ++borrowed_in_a_row_;
  }
}

void GrowthPolicy::frame_returned() {
  circulating_ = true;
  borrowed_in_a_row_ = 0;
}

void GrowthPolicy::wait_ended(Duration waited) { longest_wait_ = std::max(longest_wait_, waited); }

GrowthPolicy::Alarm GrowthPolicy::alarm(Downstream downstream, Duration refused_for, bool can_fit,
                                        Duration timeout) {
  if (downstream == Downstream::paused || refused_for < grace) {
    return Alarm::none;
  }
  // A stage that is blocked may be waiting, through a muxer, for the very frame that was refused.
  const bool hopeless = downstream == Downstream::starving && !can_fit;
  return hopeless ||
                 refused_for >= std::max(timeout, downstream == Downstream::starving ? grace : least_blocked)
             ? Alarm::fail
             : Alarm::warn;
}

GrowthPolicy::Duration GrowthPolicy::next_look(Duration waited) {
  return std::clamp<Duration>(waited / 4, starving_confirmed, 100ms);
}

}  // namespace tidepool
