#pragma once

#include <string>
#include <vector>

#include "gst-plugin/support/va.h"
#include "pool/backends/drm/render_node.h"
#include "service/pipeline/backends/providers.h"
#include "service/pipeline/backends/vaapi/va_driver.h"

namespace tidepool::pipeline::vaapi {

/// A GPU with a VA driver.
struct VaGpu {
  drm::RenderNode node;
  Domain domain;
  VaDriver driver;
  gst::VaDisplay display;
  /// GStreamer's va elements for the first GPU are named `vah264dec`, and for others `varenderD129h264dec`.
  std::string element_prefix;

  /// Fails when the node has no VA driver.
  [[nodiscard]] static Result<VaGpu> open(const drm::RenderNode& node);

  /// The name of this GPU's factory for a kind of va element, such as `h264dec`.
  [[nodiscard]] std::string element(std::string_view kind) const {
    return element_prefix + std::string{kind};
  }
  /// The surfaces that hold pictures of this size and depth.
  [[nodiscard]] PooledFrames surfaces(const Picture& picture) const;
};

/// Opens the GPU with that render node, or every usable GPU if `path` is empty. The list is never empty.
[[nodiscard]] Result<std::vector<VaGpu>> open_gpus(const std::string& path);

/// A codec's name as it appears in the names of elements.
[[nodiscard]] std::string element_codec(std::string_view codec);
[[nodiscard]] std::string surface_caps(const FrameFormat& format);

}  // namespace tidepool::pipeline::vaapi
