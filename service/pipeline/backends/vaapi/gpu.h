#pragma once

#include <string>
#include <vector>

#include "gst-plugin/pool/memory/va.h"
#include "pool/backends/drm/render_node.h"
#include "service/pipeline/backends/engine.h"
#include "service/pipeline/backends/vaapi/va_driver.h"

namespace tidepool::pipeline {

/// A GPU with a VA driver.
struct Gpu {
  drm::RenderNode node;
  Domain domain;
  VaDriver driver;
  gst::VaDisplay display;
  /// GStreamer's va elements for the first GPU are named `vah264dec`, and for others `varenderD129h264dec`.
  std::string element_prefix;

  /// Fails when the node has no VA driver.
  [[nodiscard]] static Result<Gpu> open(const drm::RenderNode& node);

  /// The factory for this GPU of a va element, such as `h264dec`.
  [[nodiscard]] std::string element(std::string_view kind) const {
    return element_prefix + std::string{kind};
  }
  [[nodiscard]] Bytes surface_bytes(std::uint32_t width, std::uint32_t height, std::uint32_t bit_depth) const;
};

/// The GPU with that render node, or every usable one if `path` is empty. Never an empty list.
[[nodiscard]] Result<std::vector<Gpu>> open_gpus(const std::string& path);

[[nodiscard]] GstVideoFormat surface_format(std::uint32_t bit_depth);
/// A codec as element names spell it.
[[nodiscard]] std::string element_codec(std::string_view codec);
/// The caps of a picture in VA surfaces.
[[nodiscard]] std::string surface_caps(const Picture& picture);
/// Intel's scale, from 7, the fastest, to 1.
[[nodiscard]] std::uint32_t target_usage(Speed speed);
/// The same on the scale of a VA driver.
[[nodiscard]] std::uint32_t target_usage(Speed speed, const VaDriver& driver);
/// Refuses what no GPU encoder has.
[[nodiscard]] Result<> check_gpu_settings(const VideoSettings& video);

struct GpuEncoder {
  ElementSpec element;
  VideoSettings effective;
  /// The input surfaces that it keeps.
  std::vector<Need> needs;
  std::vector<Holding> overheads;
  /// If it copies frames from system memory with the GPU's help, so that the CPU can decode for it: a plain
  /// form of it to try that with.
  std::optional<ElementSpec> uploader;
  /// It makes its reconstruction surfaces one by one as frames come, however many it has under way.
  bool allocates_on_demand = false;
  /// The library that stands between it and the driver, if there is one.
  std::string runtime;
};

/// What tells one GPU engine from another. It refuses whatever the GPU cannot honour.
using GpuEncoderFunction = Result<GpuEncoder> (*)(const Gpu& gpu, const Picture& picture,
                                                  const VideoSettings& sized_settings);

}  // namespace tidepool::pipeline
