#include "service/net/webhooks/retry.h"

#include <algorithm>
#include <cmath>

namespace tidepool::webhooks {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr Seconds first_wait{2};
constexpr Seconds longest_wait = std::chrono::hours{4};
constexpr double growth = 3;
constexpr double jitter = 0.2;

}  // namespace

jobs::Webhook after_attempt(jobs::Webhook webhook, const Result<>& outcome, jobs::Time now, double chance) {
  using State = jobs::WebhookState;
  ++webhook.attempts;
  webhook.last_error = outcome ? "" : outcome.error().message;
  webhook.next_attempt_at.reset();
  if (outcome) {
    webhook.state = State::delivered;
  } else if (!outcome.error().retryable || webhook.attempts >= most_attempts) {
    webhook.state = State::failed;
  } else {
    const Seconds wait = std::min(first_wait * std::pow(growth, webhook.attempts - 1), longest_wait);
    webhook.state = State::pending;
    webhook.next_attempt_at =
        now + std::chrono::round<std::chrono::milliseconds>(wait * (1 + jitter * (2 * chance - 1)));
  }
  return webhook;
}

}  // namespace tidepool::webhooks
