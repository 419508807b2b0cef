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
/// The service sends one `Request`. The worker sends any number of `{"status"}` and `{"pulse"}`, then
/// `{"result"}` or `{"error"}`. Before it publishes it sends `{"publication"}`, and waits for
/// `{"publish": true}`. When the service stops writing, the worker cancels.
class Channel {
 public:
  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  /// Blocks while the peer does not read, and may be called on any thread. A peer that has gone is noticed by
  /// reading, so this reports nothing.
  void send(const wire::json::value& message);
  /// Never blocks: the message goes out during calls of `receive`. An end uses this or `send`, not both.
  void post(const wire::json::value& message);
  /// Drops what is posted and not yet sent.
  void stop_sending();

  /// Empty when no whole message came in time, or the channel has closed. Anything but an object closes it.
  [[nodiscard]] std::optional<wire::json::object> receive(std::chrono::milliseconds timeout);
  [[nodiscard]] bool closed() const { return closed_; }

  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  /// False when nothing could be done before the deadline.
  bool exchange(std::chrono::steady_clock::time_point deadline);

  UniqueFd socket_;
  std::mutex sending_;
  std::string posted_;
  std::string received_;
  bool closed_ = false;
};

}  // namespace tidepool::jobs
