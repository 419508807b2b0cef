#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "service/worker/channel.h"

namespace tidepool::jobs {

/// Shows the service that a run gets on while it sends no status, as when it checks or syncs a large file. A
/// thread of its own sends `{"pulse", "cpu_ns"}`: a count that rises with the work on files, and the
/// processor time.
class Pulse {
 public:
  /// The channel must outlive it.
  Pulse(Channel& channel, std::chrono::milliseconds stall_timeout);

  /// For a wait that has a limit of its own: the count rises for this long from now, whatever is done. It
  /// replaces an earlier excuse.
  void excuse(std::chrono::milliseconds time) { excused_until_ = Clock::now() + time; }

 private:
  using Clock = std::chrono::steady_clock;

  void beat(Channel& channel, std::chrono::milliseconds interval, const std::stop_token& closing) const;

  std::atomic<Clock::time_point> excused_until_{};
  std::jthread thread_;
};

}  // namespace tidepool::jobs
