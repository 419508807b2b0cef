#include "pool/backends/va/surface_size.h"

#include <algorithm>
#include <bit>

namespace tidepool::va {
namespace {

constexpr Bytes page = kib(4);
constexpr Bytes largest_class = mib(112);
constexpr Bytes tile_row{128};

}  // namespace

Bytes size_class(Bytes size) {
  if (size > largest_class) {
    return size.rounded_up(page);
  }
  return size.rounded_up(std::max(page, Bytes{std::bit_floor(size.count()) / 4}));
}

Bytes surface_bytes(std::span<const PlaneExtent> planes, const Domain& gpu) {
  Bytes size;
  for (const PlaneExtent& plane : planes) {
    // Tiger Lake pads a chroma plane to two tiles; DG2 keeps wide rows at an odd number of tiles instead.
    const std::uint64_t unit = gpu.is_integrated() && &plane != planes.data() ? 2 * tile_rows : tile_rows;
    Bytes pitch = plane.row.rounded_up(tile_row);
    if (!gpu.is_integrated() && pitch >= tile_row * 2 && pitch.count() % (2 * tile_row.count()) == 0) {
      pitch += tile_row;
    }
    size += pitch * ((plane.rows + unit - 1) / unit * unit);
  }
  return size_class(size);
}

}  // namespace tidepool::va
