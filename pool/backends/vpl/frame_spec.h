#pragma once

#include <cstdint>
#include <optional>

#include <tidepool/pool/domain.h>
#include <tidepool/pool/error.h>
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

/// Describes the frames of one allocation request: equal surfaces, or equal buffers for an encoder's output.
struct VplFrameSpec {
  /// Null for coded buffers.
  const SurfaceFormat* format = nullptr;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  /// The encoder that coded buffers belong to.
  VAContextID context = VA_INVALID_ID;
  Domain gpu;

  /// Fails with `unsupported_frames`.
  [[nodiscard]] static Result<VplFrameSpec> of(const mfxFrameAllocRequest& request, const Domain& gpu);

  [[nodiscard]] Bytes coded_capacity() const;
  /// What the driver allocates for that many of these frames.
  [[nodiscard]] Demand demand(std::uint32_t frames) const;
  /// For messages: `1920x1088 NV12`.
  [[nodiscard]] std::string name() const;
};

/// How many frames a request gets.
[[nodiscard]] mfxU16 frame_count(const mfxFrameAllocRequest& request);

}  // namespace tidepool::vpl
