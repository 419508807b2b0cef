#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gst-plugin/support/va.h"

namespace tidepool::pipeline::vaapi {

/// A way to deinterlace that keeps the detail of both fields wherever the picture stands still.
struct DeinterlacingMethod {
  /// The value of `vadeinterlace`'s property `method`.
  std::string name;
  /// How many earlier frames it compares each frame with.
  std::uint32_t references = 0;
};

/// The best such method that the driver offers, and that GStreamer can run without losing a frame. Without
/// one, the element is left at its default, bob, which makes each frame from a single field.
///
/// The call briefly creates a video processing context on the GPU.
[[nodiscard]] std::optional<DeinterlacingMethod> best_deinterlacing(const gst::VaDisplay& display,
                                                                    const std::string& factory);

}  // namespace tidepool::pipeline::vaapi
