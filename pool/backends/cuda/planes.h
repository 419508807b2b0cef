#pragma once

#include <span>

#include <tidepool/cuda/copy.h>

namespace tidepool::cuda {

/// Validates the planes as `copy_frame` documents. The driver is needed only for a frame on a device.
[[nodiscard]] Result<> check_copy(std::span<const Plane> from, std::span<const Plane> to,
                                  std::span<const PlaneSize> sizes);

/// The address of the first row of a validated plane.
[[nodiscard]] inline std::uint64_t start_of(const Plane& plane) {
  return plane.allocation.address + plane.offset;
}

}  // namespace tidepool::cuda
