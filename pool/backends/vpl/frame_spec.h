#pragma once

#include <tidepool/pool/domain.h>
#include <tidepool/pool/error.h>

#include "pool/backends/vpl/format.h"

namespace tidepool::vpl {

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
