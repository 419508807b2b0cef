#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <tidepool/pool/budget.h>

namespace tidepool::detail {

/// A way to keep host memory from being swapped out. Thread-safe.
class Pinner {
 public:
  virtual ~Pinner() = default;

  /// Pins a range, which is not empty, and charges its pages, until the result is destroyed. That may outlive
  /// this object.
  [[nodiscard]] virtual Result<std::shared_ptr<void>> pin(std::span<std::byte> range,
                                                          Reservation& reservation) const = 0;
};

}  // namespace tidepool::detail
