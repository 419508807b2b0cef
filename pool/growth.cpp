#include "pool/growth.h"

#include <algorithm>
#include <utility>

namespace tidepool {
namespace {

using namespace std::chrono_literals;

// A frame between a queue and the next element makes both look idle for an instant.
constexpr GrowthPolicy::Duration starving_confirmed = 2ms;
constexpr GrowthPolicy::Duration least_patience = 1s;
constexpr GrowthPolicy::Duration least_patience_within_headroom = 100ms;
// For each sign that a stage is slow and not blocked.
constexpr int more_patience = 8;
constexpr GrowthPolicy::Duration late_return = 50ms;
constexpr GrowthPolicy::Duration surplus_confirmed = 5s;
constexpr unsigned most_doublings = 8;
constexpr unsigned most_halvings = 6;
// Time for a stage that releases frames from a thread of its own, such as an application behind appsink.
constexpr GrowthPolicy::Duration grace = 3s;
// So that a short timeout does not take a slow encoder for a deadlock.
constexpr GrowthPolicy::Duration least_blocked = 10s;

}  // namespace

std::uint64_t GrowthPolicy::allowance(bool recalled) const {
  return floor() + borrowed_ + live_ + (recalled ? 0 : earned_ + (circulating_ ? granted_ : 0));
}

GrowthPolicy::Growth GrowthPolicy::decide(const Standstill& standstill) const {
  if (standstill.downstream == Downstream::paused) {
    return Growth::none;
  }
  if (standstill.downstream == Downstream::starving) {
    const Duration for_application =
        circulating_ ? std::max(least_patience_within_headroom, 4 * longest_wait_) : 5 * starving_confirmed;
    return standstill.unchanged >= (standstill.application_holds ? for_application : starving_confirmed)
               ? Growth::learn
               : Growth::none;
  }
  // A slow encoder is no reason to grow, so patience follows the pace seen so far. It halves with each frame
  // that fails to get things moving.
  const bool looks_blocked = standstill.tracks_meet && !standstill.computing;
  const bool has_headroom = circulating_ && earned_ + borrowed_ + granted_ < headroom_;
  Duration patience = looks_blocked && has_headroom ? least_patience_within_headroom : least_patience;
  patience *= standstill.tracks_meet ? 1 : more_patience;
  patience *= standstill.computing ? more_patience : 1;
  patience = std::max(patience, 4 * longest_wait_) / (1U << std::min(borrowed_in_a_row_, most_halvings));
  return standstill.waited >= patience ? Growth::borrow : Growth::none;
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
  held_up_ = false;
  if (awaited && earned_ + granted_ < headroom_ && frames >= allowance(false)) {
    ++earned_;
    regrets_ += std::exchange(gave_back_, false) ? 1 : 0;
    backlog_.reset();
    return;
  }
  backlog_ = backlog_ ? Backlog{backlog_->since, std::min(backlog_->least, queued)} : Backlog{now, queued};
  if (now - backlog_->since >= surplus_confirmed * (1U << std::min(regrets_, most_doublings))) {
    // Frames that were always queued kept nobody busy. One stays, so that the pool does not go back and
    // forth.
    if (backlog_->least > 1 && earned_ > 0) {
      earned_ -= std::min(earned_, backlog_->least - 1);
      gave_back_ = true;
    }
    backlog_.reset();
  }
}

void GrowthPolicy::shrank_to(std::uint64_t frames) {
  const std::uint64_t lent = frames - std::min(frames, floor() + granted_);
  borrowed_ = std::min(borrowed_, lent);
  earned_ = std::min(earned_, lent - borrowed_);
}

void GrowthPolicy::frame_returned() {
  circulating_ = true;
  borrowed_in_a_row_ = 0;
}

void GrowthPolicy::wait_ended(const Standstill& standstill) {
  longest_wait_ = std::max(longest_wait_, standstill.waited);
  held_up_ = true;
  // It came back without another having gone out, so its holder was slow, and what was learned is only a
  // backlog.
  if (standstill.application_holds && standstill.downstream == Downstream::starving &&
      standstill.unchanged >= late_return) {
    earned_ += std::exchange(learned_, 0);
  }
}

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
