#include <gtest/gtest.h>

#include "service/net/webhooks/sender.h"

namespace tidepool::webhooks {
namespace {

using namespace std::chrono_literals;
using State = jobs::WebhookState;

const jobs::Time start{};

Result<> failure() { return fail(errc::internal, "no"); }

TEST(WebhookRetry, WaitsGrowFromSecondsAndEndAfterAboutADay) {
  jobs::Webhook webhook = after_attempt({}, failure(), start, 0.5);
  EXPECT_EQ(webhook.next_attempt_at, start + 2s);
  jobs::Time now = start;
  std::chrono::milliseconds wait{};
  while (webhook.state == State::pending) {
    EXPECT_GE(*webhook.next_attempt_at - now, wait);
    wait = *webhook.next_attempt_at - now;
    now += wait;
    webhook = after_attempt(webhook, failure(), now, 0.5);
  }
  EXPECT_EQ(webhook.state, State::failed);
  EXPECT_EQ(webhook.attempts, most_attempts);
  EXPECT_FALSE(webhook.next_attempt_at);
  EXPECT_EQ(std::chrono::floor<std::chrono::hours>(now - start), 25h);
}

TEST(WebhookRetry, ChanceMovesAWaitByAFifthEitherWay) {
  EXPECT_EQ(after_attempt({}, failure(), start, 0).next_attempt_at, start + 1600ms);
  EXPECT_EQ(after_attempt({}, failure(), start, 1).next_attempt_at, start + 2400ms);
}

}  // namespace
}  // namespace tidepool::webhooks
