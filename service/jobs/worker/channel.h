#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "pool/unique_fd.h"
#include "service/wire/json.h"

namespace tidepool::jobs {

/// One end of the socket between the service and a worker: one JSON object a line.
///
/// The service sends one request: `{"action": "plan" | "admit", "job", "host_bytes", "device_bytes"}`,
/// `{"action": "run", "job", "budget_name", "ticket", "holder"}` or `{"action": "devices"}`. The worker sends
/// any number of `{"status"}`, then `{"result"}` or `{"error"}`. When the service stops writing, by choice or
/// by dying, the worker cancels.
class Channel {
 public:
  explicit Channel(UniqueFd socket) : socket_(std::move(socket)) {}

  /// A peer that has gone is noticed by reading, so this reports nothing.
  void send(const wire::json::value& message);
  void stop_sending();

  /// Empty when no whole message came in time, or the channel has closed. Anything but an object closes it.
  [[nodiscard]] std::optional<wire::json::object> receive(std::chrono::milliseconds timeout);
  [[nodiscard]] bool closed() const { return closed_; }

  [[nodiscard]] int fd() const { return socket_.get(); }

 private:
  UniqueFd socket_;
  std::string received_;
  bool closed_ = false;
};

}  // namespace tidepool::jobs
