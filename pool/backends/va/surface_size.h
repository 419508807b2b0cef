#pragma once

#include <cstdint>
#include <span>

#include <tidepool/pool/domain.h>

namespace tidepool::va {

inline constexpr std::uint32_t tile_rows = 32;

struct PlaneExtent {
  Bytes row;
  std::uint32_t rows = 0;
};

/// What Intel's iHD driver allocates for an object of `size`: it has four size classes for each power of two.
[[nodiscard]] Bytes size_class(Bytes size);

/// What iHD allocates for a tiled surface on `gpu`. For other drivers this is an estimate.
[[nodiscard]] Bytes surface_bytes(std::span<const PlaneExtent> planes, const Domain& gpu);

}  // namespace tidepool::va
