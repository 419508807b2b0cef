#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <tidepool/cuda/copy.h>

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

/// Queues the copy of one validated plane, of which at least one side is on a device. `stream` belongs to the
/// source's context, or to the target's if the source is on the host.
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

/// Returns whether the driver can copy directly between two contexts, and enables peer access if necessary.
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

constexpr Bytes largest_piece = mib(2);

/// Copies through two alternating host buffers, so that one piece uploads while the next downloads.
class StagingBuffers {
 public:
  StagingBuffers(std::span<std::byte> memory, CUstream download, const Stream& upload)
      : capacity_(memory.size() / 2),
        buffers_{Allocation::host(memory.data(), Bytes{capacity_}),
                 Allocation::host(memory.data() + capacity_, Bytes{capacity_})},
        download_(download),
        upload_(&upload) {}

  Result<> copy_plane(const Plane& from, const Plane& to, const PlaneSize& size) {
    const std::uint64_t width = std::min(size.row_bytes, capacity_);
    const std::uint64_t height = capacity_ / width;
    for (std::uint64_t y = 0; y < size.rows; y += height) {
      for (std::uint64_t x = 0; x < size.row_bytes; x += width) {
        const auto part = [&](const Plane& plane) {
          return Plane{plane.allocation, plane.offset + y * plane.pitch + x, plane.pitch};
        };
        const PlaneSize piece{std::min(width, size.row_bytes - x), std::min(height, size.rows - y)};
        if (auto passed = pass(part(from), part(to), piece); !passed) {
          return passed;
        }
      }
    }
    return {};
  }

 private:
  Result<> pass(const Plane& from, const Plane& to, const PlaneSize& piece) {
    std::swap(buffers_[0], buffers_[1]);
    const Plane buffer{buffers_[0], 0, piece.row_bytes};
    return queue_plane(from, buffer, piece, download_)
        .and_then([&] { return synchronize(from.allocation.context, download_); })
        .and_then([&] { return upload_->synchronize(); })  // The other buffer is then free.
        .and_then([&] { return queue_plane(buffer, to, piece, upload_->handle()); });
  }

  std::uint64_t capacity_;
  std::array<Allocation, 2> buffers_;
  CUstream download_;
  const Stream* upload_;
};

Bytes piece_size(std::span<const PlaneSize> sizes) {
  Bytes largest;
  for (const PlaneSize& size : sizes) {
    largest = std::max(largest, Bytes{size.row_bytes} * size.rows);
  }
  return std::min(largest, largest_piece);
}

/// Copies validated planes from device to device through pinned host memory, and waits until that is done.
Result<> copy_staged(std::span<const Plane> from, std::span<const Plane> to, std::span<const PlaneSize> sizes,
                     const CopyOptions& options) {
  if (options.staging == nullptr) {
    return fail(errc::unsupported_setting,
                "a copy between GPUs without peer access needs a reservation in CopyOptions::staging");
  }
  const Context source = Context::borrow(from[0].allocation.context);
  const auto memory = PinnedAllocator{source}.allocate(piece_size(sizes) * 2, *options.staging);
  if (!memory) {
    return fail(memory.error());
  }
  return Stream::create(Context::borrow(to[0].allocation.context)).and_then([&](const Stream& upload) {
    StagingBuffers buffers{memory->bytes(), options.stream, upload};
    Result<> copied;
    for (std::size_t i = 0; copied && i < sizes.size(); ++i) {
      copied = buffers.copy_plane(from[i], to[i], sizes[i]);
    }
    copied = copied.and_then([&] { return upload.synchronize(); });
    if (!copied) {  // The buffers are about to be freed, and either stream may still use them.
      (void)synchronize(source.handle(), options.stream);
      (void)upload.synchronize();
    }
    return copied;
  });
}

void copy_on_host(const Plane& from, const Plane& to, const PlaneSize& size) {
  for (std::uint64_t row = 0; row < size.rows; ++row) {
    std::memcpy(reinterpret_cast<void*>(start_of(to) + row * to.pitch),
                reinterpret_cast<const void*>(start_of(from) + row * from.pitch), size.row_bytes);
  }
}

}  // namespace

Result<> copy_frame(std::span<const Plane> from, std::span<const Plane> to, std::span<const PlaneSize> sizes,
                    const CopyOptions& options) {
  if (auto checked = check_copy(from, to, sizes); !checked) {
    return checked;
  }
  CUcontext source = from[0].allocation.context;
  CUcontext target = to[0].allocation.context;
  if (source == nullptr && target == nullptr) {
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      copy_on_host(from[i], to[i], sizes[i]);
    }
    return {};
  }
  if (source != nullptr && target != nullptr) {
    const Result<bool> direct = options.force_staging ? false : enable_direct_copy(source, target);
    if (!direct) {
      return fail(direct.error());
    }
    if (!*direct) {
      return copy_staged(from, to, sizes, options);
    }
  }
  Result<> queued;
  for (std::size_t i = 0; queued && i < sizes.size(); ++i) {
    queued = queue_plane(from[i], to[i], sizes[i], options.stream);
  }
  if (queued && !options.wait) {
    return {};
  }
  // After a failure the caller may free the frames, so the planes already queued must finish first.
  const Result<> finished = synchronize(source != nullptr ? source : target, options.stream);
  return queued ? finished : queued;
}

}  // namespace tidepool::cuda
