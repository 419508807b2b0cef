#pragma once

#include <string>
#include <vector>

#include <va/va.h>

#include "gst-plugin/support/va.h"
#include "pool/backends/drm/render_node.h"
#include "service/pipeline/backends/providers.h"

namespace tidepool::pipeline::vaapi {

/// The ways in which VA drivers give different meanings to the same calls.
struct VaDriver {
  /// The driver's name and version, as it states them.
  std::string vendor;
  /// Mesa, which drives AMD's GPUs, reads a target usage as a field of bits.
  bool mesa = false;
  /// Every encoder is a low-power one, although it has the ordinary entry point. Intel's driver lists them so
  /// from Meteor Lake on.
  bool only_low_power = false;
};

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

[[nodiscard]] bool has_entry_point(VADisplay display, VAProfile profile, VAEntrypoint entry_point);

/// A codec's name as it appears in the names of elements.
[[nodiscard]] std::string element_codec(std::string_view codec);
[[nodiscard]] std::string surface_caps(const FrameFormat& format);

}  // namespace tidepool::pipeline::vaapi
