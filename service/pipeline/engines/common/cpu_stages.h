#pragma once

#include <gst/video/video.h>

#include "service/pipeline/engine.h"

namespace tidepool::pipeline {

/// What an encoder wants of frames in system memory.
struct CpuFrames {
  GstVideoFormat format = GST_VIDEO_FORMAT_I420;
  /// The frames that it keeps.
  std::vector<Need> holds;
  /// Padded for a copy by the GPU.
  bool padded = false;
};

/// Adds what decodes, deinterlaces, scales, converts and turns on the CPU, up to a queue before the encoder.
[[nodiscard]] Result<> add_cpu_stages(const VideoRequest& request, const CpuFrames& wanted,
                                      VideoDesign& design);

[[nodiscard]] GstVideoFormat planar_format(std::uint32_t bit_depth);

}  // namespace tidepool::pipeline
