#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <tidepool/cuda/context.h>
#include <tidepool/pool/budget.h>

namespace tidepool::detail {

/// A way to keep host memory from being swapped out. Thread-safe.
class Pinner {
 public:
  virtual ~Pinner() = default;

  /// Pins a range, which must not be empty, and charges its pages until the result is destroyed. The result
  /// may outlive this object.
  [[nodiscard]] virtual Result<std::shared_ptr<void>> pin(std::span<std::byte> range,
                                                          Reservation& reservation) const = 0;
};

}  // namespace tidepool::detail

namespace tidepool::cuda {

/// Pins memory with `mlock`.
[[nodiscard]] std::shared_ptr<const detail::Pinner> locking_pinner();
/// Pins memory by registering it with the driver in `context`. The registration is valid in every context.
[[nodiscard]] std::shared_ptr<const detail::Pinner> registering_pinner(Context context);

}  // namespace tidepool::cuda
