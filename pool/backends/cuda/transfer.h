#pragma once

#include <tidepool/cuda/copy.h>

#include "pool/backends/cuda/api.h"

namespace tidepool::cuda {

/// Queues the copy of one validated plane, of which at least one side is on a device. `stream` belongs to the
/// source's context, or to the target's if the source is on the host.
[[nodiscard]] Result<> queue_plane(const Plane& from, const Plane& to, const PlaneSize& size,
                                   CUstream stream);

/// Returns whether the driver can copy directly between two contexts, and enables peer access if necessary.
[[nodiscard]] Result<bool> enable_direct_copy(CUcontext from, CUcontext to);

/// Copies validated planes from device to device through pinned host memory, and waits until that is done.
[[nodiscard]] Result<> copy_staged(std::span<const Plane> from, std::span<const Plane> to,
                                   std::span<const PlaneSize> sizes, const CopyOptions& options);

}  // namespace tidepool::cuda
