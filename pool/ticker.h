#pragma once

#include <chrono>
#include <functional>
#include <thread>

namespace tidepool::detail {

/// Calls a function at intervals on a thread of its own, which takes no signals. What the function throws is
/// ignored. The destructor waits for a call in progress, unless that call is what destroys it.
class Ticker {
 public:
  /// How soon a pool or an application learns that its memory is wanted.
  static constexpr std::chrono::milliseconds interval{100};

  explicit Ticker(std::function<void()> tick);
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  ~Ticker();

 private:
  std::jthread thread_;
};

}  // namespace tidepool::detail
