#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string>

#include "pool/unique_fd.h"
#include "service/wire/json.h"

namespace tidepool::jobs {

/// One end of the socket between the service and a worker: one JSON object a line.
///
/// The service sends one `WorkerRequest`. The worker sends any number of `{"status"}` and `{"heartbeat"}`,
/// perhaps a `{"refit"}`, and then `{"result"}` or `{"error"}`. Before it publishes, it sends
/// `{"publication"}` and waits for `{"publish": true}`. When the service stops writing, the worker cancels.
class Channel {
 public:
  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  /// Blocks while the peer does not read, and may be called on any thread. It reports no failure, because
  /// `receive` notices a peer that has gone.
  void send(const wire::json::value& message);
  /// Queues a message without blocking; calls of `receive` send it. Each end uses either this or `send`, not
  /// both.
  void post(const wire::json::value& message);
  /// Drops the queued messages, and shuts down the sending direction.
  void stop_sending();

  /// The result is empty if no whole message came in time, or if the channel has closed. A line that is not a
  /// JSON object closes the channel.
  [[nodiscard]] std::optional<wire::json::object> receive(std::chrono::milliseconds timeout);
  [[nodiscard]] bool closed() const { return closed_; }

  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  /// Returns false if nothing could be sent or received before the deadline.
  bool exchange(std::chrono::steady_clock::time_point deadline);

  UniqueFd socket_;
  std::mutex sending_;
  std::string posted_;
  std::string received_;
  bool closed_ = false;
};

}  // namespace tidepool::jobs
