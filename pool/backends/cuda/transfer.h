#pragma once

#include <tidepool/cuda/copy.h>

#include "pool/backends/cuda/api.h"

namespace tidepool::cuda {

/// Queues the copy of one checked plane, of which at least one side is on a device, on a stream of the
/// source's context, or of the target's if the source is on the host.
[[nodiscard]] Result<> queue_plane(const Plane& from, const Plane& to, const PlaneSize& size,
                                   CUstream stream);

/// Whether the driver can copy straight from one context to the other. It turns peer access on if need be.
[[nodiscard]] Result<bool> connect(CUcontext from, CUcontext to);

}  // namespace tidepool::cuda
