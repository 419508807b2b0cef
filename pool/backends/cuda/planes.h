#pragma once

#include <span>

#include <tidepool/cuda/copy.h>

namespace tidepool::cuda {

/// The checks that `copy_frame` promises. Only a frame on a device needs the driver.
[[nodiscard]] Result<> check_copy(std::span<const Plane> from, std::span<const Plane> to,
                                  std::span<const PlaneSize> sizes);

/// The address of the first row of a plane that has passed them.
[[nodiscard]] inline std::uint64_t start_of(const Plane& plane) {
  return plane.allocation.address + plane.offset;
}

}  // namespace tidepool::cuda
