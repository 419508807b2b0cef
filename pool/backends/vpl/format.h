#pragma once

#include <cstdint>
#include <optional>

#include <tidepool/pool/domain.h>
#include <va/va.h>
#include <vpl/mfxstructures.h>

namespace tidepool::vpl {

/// A pixel format, as oneVPL and VA know it.
struct SurfaceFormat {
  /// Bytes from the start of a plane to the first sample of each component.
  struct ComponentOffsets {
    std::uint8_t y_or_r = 0;
    std::uint8_t u_or_g = 0;
    std::uint8_t v_or_b = 0;
    std::optional<std::uint8_t> alpha;
  };
  enum class Packing { semi_planar, packed_yuv, rgb };

  mfxU32 fourcc = 0;
  std::uint32_t va_fourcc = 0;
  std::uint32_t va_render_target = 0;
  /// Bytes for each pixel of the first plane.
  std::uint32_t pixel_bytes = 0;
  Packing packing = Packing::semi_planar;
  ComponentOffsets offsets;

  /// Null for a format that is not supported.
  [[nodiscard]] static const SurfaceFormat* find(mfxU32 fourcc);

  /// What the driver allocates for one surface.
  [[nodiscard]] Bytes surface_bytes(std::uint32_t width, std::uint32_t height, const Domain& gpu) const;

  /// Sets the pointers and the pitch of `data` for an image that is mapped at `pixels`.
  void point_at(const VAImage& image, mfxU8* pixels, mfxFrameData& data) const;
};

}  // namespace tidepool::vpl
