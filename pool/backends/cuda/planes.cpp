#include "pool/backends/cuda/planes.h"

#include <limits>

#include <fmt/format.h>

#include "pool/backends/cuda/context.h"

namespace tidepool::cuda {
namespace {

/// CU_DEVICE_ATTRIBUTE_MAX_PITCH, on every GPU.
constexpr std::uint64_t largest_pitch = std::numeric_limits<std::int32_t>::max();

/// The distance from the start of the first row to the end of the last, without the last row's padding.
Bytes extent(const Plane& plane, const PlaneSize& size) {
  return Bytes{plane.pitch} * (size.rows - 1) + Bytes{size.row_bytes};
}

Result<> refuse(std::string why) { return fail(errc::invalid_memory, std::move(why)); }

Result<> check_as_stated(const Plane& plane, const PlaneSize& size) {
  const Allocation& allocation = plane.allocation;
  if (size.rows == 0 || size.row_bytes == 0) {
    return refuse(fmt::format("it has {} rows of {} bytes", size.rows, size.row_bytes));
  }
  if (allocation.address == 0 || (Bytes{allocation.address} + allocation.size).overflowed()) {
    return refuse("its allocation is null, or runs past the last address");
  }
  if (plane.pitch < size.row_bytes) {
    return refuse(fmt::format("rows of {} bytes do not fit a pitch of {}", size.row_bytes, plane.pitch));
  }
  if (plane.pitch > largest_pitch) {
    return refuse(fmt::format("a pitch of {} is over the limit of {}", plane.pitch, largest_pitch));
  }
  if (Bytes{plane.offset} + extent(plane, size) > allocation.size) {
    return refuse(fmt::format("{} rows of {} bytes, at a pitch of {} from offset {}, overrun its {} bytes",
                              size.rows, size.row_bytes, plane.pitch, plane.offset, allocation.size.count()));
  }
  return {};
}

Result<> check_with_driver(const Plane& plane, const PlaneSize& size) {
  return in_context(plane.allocation.context, [&](const Driver& cu) -> Result<> {
    CUdeviceptr base = 0;
    std::size_t length = 0;
    const CUresult code = cu.memory_range.function(&base, &length, plane.allocation.address);
    if (code == status::not_found || code == status::invalid_value) {
      return refuse(fmt::format("the driver has no allocation at {:#x}", plane.allocation.address));
    }
    if (code != CUDA_SUCCESS) {
      return check(code, cu.memory_range.name);
    }
    const Bytes excess = Bytes{start_of(plane)} + extent(plane, size) - Bytes{base + length};
    if (excess > Bytes{}) {
      return refuse(
          fmt::format("it ends {} bytes past the {} that the driver allocated", excess.count(), length));
    }
    return {};
  });
}

Result<> check_frame(std::string_view role, std::span<const Plane> planes, std::span<const PlaneSize> sizes) {
  for (std::size_t i = 0; i < planes.size(); ++i) {
    auto checked = planes[i].allocation.context == planes[0].allocation.context
                       ? check_as_stated(planes[i], sizes[i])
                       : refuse("it is not in the same context, or on the host, as plane 0 is");
    if (checked && planes[i].allocation.context != nullptr) {
      checked = check_with_driver(planes[i], sizes[i]);
    }
    if (!checked) {
      checked.error().message =
          fmt::format("cannot copy plane {} of the {}: {}", i, role, checked.error().message);
      return checked;
    }
  }
  return {};
}

// The host and all GPUs share one address space, so comparing addresses finds any overlap.
Result<> check_targets(std::span<const Plane> from, std::span<const Plane> to,
                       std::span<const PlaneSize> sizes) {
  for (std::size_t target = 0; target < to.size(); ++target) {
    if (to[target].allocation.read_only) {
      return refuse(fmt::format("cannot copy to plane {}: it is read-only", target));
    }
    for (std::size_t source = 0; source < from.size(); ++source) {
      if (start_of(from[source]) < start_of(to[target]) + extent(to[target], sizes[target]).count() &&
          start_of(to[target]) < start_of(from[source]) + extent(from[source], sizes[source]).count()) {
        return refuse(
            fmt::format("cannot copy to plane {}: it overlaps plane {} of the source", target, source));
      }
    }
  }
  return {};
}

}  // namespace

std::vector<PlaneSize> plane_sizes(PixelFormat format, std::uint32_t width, std::uint32_t height) {
  using enum PixelFormat;
  const std::uint64_t sample =
      format == p010 || format == yuv420_16 || format == yuv422_16 || format == yuv444_16 ? 2 : 1;
  const PlaneSize luma{width * sample, height};
  const PlaneSize half{(width + std::uint64_t{1}) / 2 * sample, (height + std::uint64_t{1}) / 2};
  switch (format) {
    case nv12:
    case p010:
      return {luma, {2 * half.row_bytes, half.rows}};
    case yuv420:
    case yuv420_16:
      return {luma, half, half};
    case yuv422:
    case yuv422_16:
      return {luma, {half.row_bytes, height}, {half.row_bytes, height}};
    case yuv444:
    case yuv444_16:
      return {luma, luma, luma};
  }
  return {};
}

Result<> check_copy(std::span<const Plane> from, std::span<const Plane> to,
                    std::span<const PlaneSize> sizes) {
  if (sizes.empty() || from.size() != sizes.size() || to.size() != sizes.size()) {
    return refuse(fmt::format("cannot copy {} planes from a frame of {} to one of {}", sizes.size(),
                              from.size(), to.size()));
  }
  return check_frame("source", from, sizes)
      .and_then([&] { return check_frame("target", to, sizes); })
      .and_then([&] { return check_targets(from, to, sizes); });
}

}  // namespace tidepool::cuda
