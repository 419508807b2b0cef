#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include <tidepool/pool/error.h>

#include "service/net/webhooks/allowed_hosts.h"
#include "service/queue/outbox.h"

namespace tidepool::webhooks {

struct SenderOptions {
  AllowedHosts hosts;
  /// `whsec_` and the key in base64, or any other text as it is. Without a secret, calls are not signed.
  std::string secret;
  /// For a whole call, from looking up the name to the reply's status.
  std::chrono::milliseconds timeout = std::chrono::seconds{15};
  /// How often the outbox is read when nothing wakes the sender.
  std::chrono::milliseconds poll = std::chrono::seconds{1};
  /// Calls under way at once: in all, and to one host and port.
  std::size_t calls = 32;
  std::size_t calls_per_receiver = 4;
  /// The clock and the callbacks run on the sender's thread, and must not throw.
  std::function<jobs::Time()> clock = jobs::now;
  /// Called after each attempt, with its outcome in `webhook`. The URL there is cut down to `HOST:PORT`, so
  /// all of it may be logged.
  std::function<void(const jobs::Delivery&)> on_attempt;
  /// Called when the outbox begins to fail, and not again until it has worked in between.
  std::function<void(const Error&)> on_fault;
};

/// The waits between the attempts add up to about a day.
inline constexpr std::uint32_t most_attempts = 15;

/// `webhook` after one more attempt, which ended at `now`. A retryable error leaves it pending while it has
/// attempts left. `chance`, from 0 to 1, spreads the wait so that calls which failed together do not retry
/// together.
[[nodiscard]] jobs::Webhook after_attempt(jobs::Webhook webhook, const Result<>& outcome, jobs::Time now,
                                          double chance);

/// Makes the calls that an outbox owes, on a thread of its own. Each is made at least once: a call that is
/// under way when the sender is destroyed is dropped, and stays due. Senders on several nodes may share an
/// outbox, and one of them makes each attempt.
class Sender {
 public:
  /// The outbox must outlive the sender. Fails with `invalid_setting` for a malformed secret.
  [[nodiscard]] static Result<std::unique_ptr<Sender>> start(jobs::Outbox& outbox, SenderOptions options);

  /// Does not wait for any receiver.
  virtual ~Sender() = default;

  /// Says that a delivery may have become due. Thread-safe; it does not block.
  virtual void wake() = 0;
};

}  // namespace tidepool::webhooks
