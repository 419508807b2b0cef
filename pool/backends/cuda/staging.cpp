#include <algorithm>
#include <array>
#include <utility>

#include "pool/backends/cuda/stream.h"
#include "pool/backends/cuda/transfer.h"

namespace tidepool::cuda {
namespace {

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

}  // namespace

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

}  // namespace tidepool::cuda
