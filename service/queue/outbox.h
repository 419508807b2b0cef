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

/// Where a job's end is announced, and how that has gone.
struct Webhook {
  /// `waiting` is for the job to end, and `pending` for the receiver to take the call.
  enum class State { waiting, pending, delivered, failed };

  /// Whole, so it may hold a secret.
  std::string url;
  State state = State::waiting;
  std::uint32_t attempts = 0;
  /// Why the last attempt failed; empty if it did not.
  std::string last_error;
  /// Set while it is `pending`.
  std::optional<Time> next_attempt_at;
};

[[nodiscard]] std::span<const std::string_view> names_of(Webhook::State);

/// A call that is owed to a webhook.
struct Delivery {
  std::string job_id;
  Webhook webhook;
  /// The event, as JSON. It is the same on each attempt.
  std::string body;
};

/// The calls that are owed. One is added in the transaction that stores its job's end, and outlasts the job.
/// Calls block, and are thread-safe. Any of them may fail with `store_failed`.
class Outbox {
 public:
  virtual ~Outbox() = default;

  /// The pending deliveries whose next attempt is not after `now`, the most overdue first.
  [[nodiscard]] virtual Result<std::vector<Delivery>> due(Time now, std::size_t limit) = 0;
  /// Keeps a delivery that `due` gave from other nodes, until its attempt is noted or for that long. False if
  /// another has it, or has made that attempt.
  [[nodiscard]] virtual Result<bool> reserve(const Delivery& /*delivery*/,
                                             std::chrono::milliseconds /*time*/) {
    return true;
  }
  /// `webhook` is the delivery's, as the attempt has left it.
  [[nodiscard]] virtual Result<> note_attempt(const std::string& job_id, const Webhook& webhook) = 0;
};

}  // namespace tidepool::jobs
