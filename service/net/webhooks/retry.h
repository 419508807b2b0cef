#pragma once

#include <cstdint>

#include <tidepool/pool/error.h>

#include "service/queue/outbox.h"

namespace tidepool::webhooks {

/// The waits between the attempts add up to about a day.
inline constexpr std::uint32_t most_attempts = 15;

/// `webhook` after one more attempt, which ended at `now`. A retryable error leaves it pending while it has
/// attempts left. `chance`, from 0 to 1, spreads the wait so that calls which failed together do not retry
/// together.
[[nodiscard]] jobs::Webhook after_attempt(jobs::Webhook webhook, const Result<>& outcome, jobs::Time now,
                                          double chance);

}  // namespace tidepool::webhooks
