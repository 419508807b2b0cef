#include <cstring>

#include <tidepool/cuda/copy.h>

#include "pool/backends/cuda/planes.h"
#include "pool/backends/cuda/stream.h"
#include "pool/backends/cuda/transfer.h"

namespace tidepool::cuda {
namespace {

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
