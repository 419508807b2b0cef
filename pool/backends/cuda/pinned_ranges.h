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

/// Counts references to the ranges that a process has pinned by one method, because neither the driver nor
/// the kernel does. It must outlive the references that it returns. Thread-safe.
class PinnedRanges {
 public:
  /// Both callbacks receive only the pages that no other range touches, which may be none.
  using Pin = std::function<Result<>(std::span<std::byte> own_pages)>;
  using Unpin = std::function<void(std::span<std::byte> own_pages)>;

  /// Adds a reference to the pinned range that contains `range`, or else charges its pages and calls `pin`.
  /// The range is unpinned when its last reference is destroyed.
  [[nodiscard]] Result<std::shared_ptr<void>> hold(std::span<std::byte> range, Reservation& reservation,
                                                   const Pin& pin, Unpin unpin);

 private:
  struct PinnedRange {
    std::span<std::byte> range;
    Charge charge;
    Unpin unpin;
    std::size_t references = 0;
  };
  /// The key is a range's first byte. No two ranges overlap.
  using RangeMap = std::map<std::byte*, PinnedRange>;

  [[nodiscard]] Result<RangeMap::iterator> add_reference(std::span<std::byte> range, Reservation& reservation,
                                                         const Pin& pin, Unpin& unpin);
  void release(RangeMap::iterator entry);
  [[nodiscard]] std::span<std::byte> own_pages_locked(std::span<std::byte> range);

  /// This is held while pinning and unpinning, so that they cannot race. Lock it before the budget's mutex.
  std::mutex mutex_;
  RangeMap ranges_;
};

}  // namespace tidepool::cuda
