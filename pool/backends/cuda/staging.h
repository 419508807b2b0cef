#pragma once

#include <span>

#include <tidepool/cuda/copy.h>

namespace tidepool::cuda {

/// Copies checked planes from device to device by way of pinned memory, and waits for the end.
[[nodiscard]] Result<> copy_staged(std::span<const Plane> from, std::span<const Plane> to,
                                   std::span<const PlaneSize> sizes, const CopyOptions& options);

}  // namespace tidepool::cuda
