#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include <tidepool/pool/budget.h>

namespace tidepool::cuda {

/// The whole pages that a range touches.
[[nodiscard]] std::span<std::byte> pages_of(std::span<std::byte> range);

/// The ranges that a process has pinned in one way. Neither the driver nor the kernel counts how often a
/// range was pinned, so this does. It must outlive its holds. Thread-safe.
class PinnedRanges {
 public:
  /// Both are given the pages that no other range touches, which may be none.
  using Pin = std::function<Result<>(std::span<std::byte> own_pages)>;
  using Unpin = std::function<void(std::span<std::byte> own_pages)>;

  /// Shares the range that contains this one, or else charges its pages and calls `pin`. The range is
  /// unpinned when its last hold is destroyed.
  [[nodiscard]] Result<std::shared_ptr<void>> hold(std::span<std::byte> range, Reservation& reservation,
                                                   const Pin& pin, Unpin unpin);

 private:
  struct Entry {
    std::span<std::byte> range;
    Charge charge;
    Unpin unpin;
    std::size_t holds = 0;
  };
  /// By their first byte. No two overlap.
  using Entries = std::map<std::byte*, Entry>;

  [[nodiscard]] Result<Entries::iterator> take(std::span<std::byte> range, Reservation& reservation,
                                               const Pin& pin, Unpin& unpin);
  void release(Entries::iterator entry);
  [[nodiscard]] std::span<std::byte> own_pages_locked(std::span<std::byte> range);

  /// Held while pinning and unpinning, which must not pass each other on one range. The budget's lock comes
  /// after it.
  std::mutex mutex_;
  Entries entries_;
};

}  // namespace tidepool::cuda
