#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>

#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

namespace tidepool::jobs {

/// Turns SIGINT, SIGTERM and, unless it is ignored, SIGHUP into a stop request. It blocks those signals
/// permanently, so create it before any other thread.
class StopSignal {
 public:
  struct StopOptions {
    /// A socket whose peer requests a stop by shutting down its sending side, or -1 for none. With a socket,
    /// signals are ignored, because a service manager sends them to the workers too, which must go on while
    /// the service drains. The socket must outlive this object.
    int control_socket = -1;
    /// How long the process may go on after the request before it is ended. Without a timeout, a second
    /// signal ends it.
    std::optional<std::chrono::milliseconds> exit_timeout;
  };

  [[nodiscard]] static Result<std::unique_ptr<StopSignal>> watch(const StopOptions& options);

  [[nodiscard]] std::stop_token token() const { return stop_.get_token(); }

 private:
  StopSignal() = default;

  void wait(const std::stop_token& closing, const StopOptions& options);

  std::stop_source stop_;
  UniqueFd signals_;
  UniqueFd wake_;
  std::jthread thread_;
};

}  // namespace tidepool::jobs
