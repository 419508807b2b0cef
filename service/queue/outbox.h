#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pool/error.h>

#include "service/queue/clock.h"

namespace tidepool::jobs {

/// A webhook is `waiting` until its job ends, and then `pending` until the receiver accepts the call.
enum class WebhookState { waiting, pending, delivered, failed };

/// The URL to call when a job ends, and the outcome of the calls so far.
struct Webhook {
  /// The whole URL, which may hold a secret.
  std::string url;
  WebhookState state = WebhookState::waiting;
  std::uint32_t attempts = 0;
  /// Why the last attempt failed; empty if it did not.
  std::string last_error;
  /// Set while it is `pending`.
  std::optional<Time> next_attempt_at;
};

[[nodiscard]] std::span<const std::string_view> names_of(WebhookState);

/// A webhook call that has yet to succeed.
struct Delivery {
  std::string job_id;
  Webhook webhook;
  /// The event, as JSON. It is the same on each attempt.
  std::string body;
};

/// The pending webhook calls. Each is added in the transaction that ends its job, and survives its deletion.
/// Calls block, and are thread-safe. Any of them may fail with `store_failed`.
class Outbox {
 public:
  virtual ~Outbox() = default;

  /// The pending deliveries whose next attempt is not after `now`, the most overdue first.
  [[nodiscard]] virtual Result<std::vector<Delivery>> due(Time now, std::size_t limit) = 0;
  /// Stops other nodes from making this delivery, until its attempt is noted or `time` has passed. Returns
  /// false if another node has reserved or made the attempt.
  [[nodiscard]] virtual Result<bool> reserve(const Delivery& /*delivery*/,
                                             std::chrono::milliseconds /*time*/) {
    return true;
  }
  /// Stores the state of a delivery's webhook after an attempt.
  [[nodiscard]] virtual Result<> note_attempt(const std::string& job_id, const Webhook& webhook) = 0;
};

}  // namespace tidepool::jobs
