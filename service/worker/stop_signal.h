#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>

#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

namespace tidepool::jobs {

/// Turns SIGINT, SIGTERM and, unless it is ignored, SIGHUP into a stop request. It blocks them for good, so
/// create it before any other thread.
class StopSignal {
 public:
  struct Options {
    /// A socket whose peer asks for a stop by ceasing to write; negative for none. With one, signals ask for
    /// nothing: a service manager sends them to a service's workers too, which are to go on while it drains.
    /// It must outlive this object.
    int lifeline = -1;
    /// How long the process may go on after the request before it is ended. Without a limit, a second signal
    /// ends it.
    std::optional<std::chrono::milliseconds> patience;
  };

  [[nodiscard]] static Result<std::unique_ptr<StopSignal>> watch(const Options& options);

  [[nodiscard]] std::stop_token token() const { return stop_.get_token(); }

 private:
  StopSignal() = default;

  void wait(const std::stop_token& closing, const Options& options);

  std::stop_source stop_;
  UniqueFd signals_;
  UniqueFd wake_;
  std::jthread thread_;
};

}  // namespace tidepool::jobs
