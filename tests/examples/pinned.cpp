// Repacks a padded NV12 frame into pinned memory, from where a GPU can fetch it at full speed.

#include <array>
#include <cstdio>
#include <vector>

#include <tidepool/cuda/copy.h>

namespace cuda = tidepool::cuda;
using tidepool::Bytes;

int main() {
  const auto report = [](const tidepool::Error& error) {
    std::fprintf(stderr, "%s: %s\n", error.code.c_str(), error.message.c_str());
    return 1;
  };
  constexpr std::uint64_t width = 1280;
  constexpr std::uint64_t height = 720;
  constexpr std::uint64_t pitch = 1536;
  constexpr Bytes size{width * height * 3 / 2};
  const std::vector<std::byte> decoded(pitch * height * 3 / 2, std::byte{128});

  tidepool::Budget budget{{.host = tidepool::mib(64)}};
  auto reservation = budget.reserve(
      {.holder = "uploads", .floor = {tidepool::Domain::host(), cuda::PinnedAllocator::cost(size)}});
  if (!reservation) {
    return report(reservation.error());
  }
  const auto frame = cuda::PinnedAllocator::automatic().allocate(size, *reservation);
  if (!frame) {
    return report(frame.error());
  }

  const auto from = cuda::Allocation::host(decoded.data(), Bytes{decoded.size()});
  const auto to = cuda::Allocation::host(frame->bytes().data(), size);
  const auto copied =
      cuda::copy_frame(std::array{cuda::Plane{from, 0, pitch}, cuda::Plane{from, pitch * height, pitch}},
                       std::array{cuda::Plane{to, 0, width}, cuda::Plane{to, width * height, width}},
                       cuda::plane_sizes(cuda::PixelFormat::nv12, width, height));
  if (!copied) {
    return report(copied.error());
  }
  return frame->bytes().back() == decoded.back() ? 0 : 1;
}
