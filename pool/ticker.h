#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace tidepool::detail {

/// Calls a function at intervals on a dedicated thread that blocks signals, and ignores its exceptions. The
/// destructor waits for a running call, unless that call is what destroys the ticker.
class Ticker {
 public:
  /// This bounds how long a pool or an application takes to notice a recall.
  static constexpr std::chrono::milliseconds interval{100};

  explicit Ticker(std::function<void()> tick);
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  ~Ticker();

 private:
  std::jthread thread_;
};

}  // namespace tidepool::detail
