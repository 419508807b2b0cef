#include "pool/backends/cuda/transfer.h"

#include "pool/backends/cuda/context.h"
#include "pool/backends/cuda/planes.h"

namespace tidepool::cuda {
namespace {

CUDA_MEMCPY2D within_context(const Plane& from, const Plane& to, const PlaneSize& size) {
  CUDA_MEMCPY2D copy{};
  if (from.allocation.context != nullptr) {
    copy.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.srcDevice = start_of(from);
  } else {
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = reinterpret_cast<const void*>(start_of(from));
  }
  if (to.allocation.context != nullptr) {
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = start_of(to);
  } else {
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = reinterpret_cast<void*>(start_of(to));
  }
  copy.srcPitch = from.pitch;
  copy.dstPitch = to.pitch;
  copy.WidthInBytes = size.row_bytes;
  copy.Height = size.rows;
  return copy;
}

PeerCopy between_contexts(const Plane& from, const Plane& to, const PlaneSize& size) {
  const auto side = [&](const Plane& plane) {
    return PeerCopy::Endpoint{.memory_type = CU_MEMORYTYPE_DEVICE,
                              .device = start_of(plane),
                              .context = plane.allocation.context,
                              .pitch = plane.pitch,
                              .height = size.rows};
  };
  return {side(from), side(to), size.row_bytes, size.rows, 1};
}

}  // namespace

Result<> queue_plane(const Plane& from, const Plane& to, const PlaneSize& size, CUstream stream) {
  CUcontext source = from.allocation.context;
  CUcontext target = to.allocation.context;
  return in_context(source != nullptr ? source : target, [&](const Driver& cu) {
    if (source != nullptr && target != nullptr && source != target) {
      const PeerCopy copy = between_contexts(from, to, size);
      return cu.copy_peer(&copy, stream);
    }
    const CUDA_MEMCPY2D copy = within_context(from, to, size);
    return cu.copy_2d(&copy, stream);
  });
}

Result<bool> enable_direct_copy(CUcontext from, CUcontext to) {
  const auto source = device_of(from);
  const auto target = device_of(to);
  if (!source || !target) {
    return fail(source ? target.error() : source.error());
  }
  if (*source == *target) {
    return true;
  }
  return in_context(from, [&](const Driver& cu) {
    int possible = 0;
    return cu.device_can_access_peer(&possible, *source, *target).map([&] {
      if (possible == 0) {
        return false;
      }
      // Enabling access can still fail, because a GPU has a limited number of peers.
      const CUresult code = cu.context_enable_peer.function(to, 0);
      return code == CUDA_SUCCESS || code == status::peer_access_already_enabled;
    });
  });
}

}  // namespace tidepool::cuda
