#pragma once

#include <gst/video/video.h>

#include "service/pipeline/engines/common/pool_chain.h"

namespace tidepool::pipeline {

/// What an encoder wants of frames that the CPU writes.
struct CpuFrames {
  /// They are surfaces of a GPU, of which the encoder keeps `holds`.
  struct Surfaces {
    Domain domain;
    Bytes bytes;
    std::vector<Need> holds;
  };

  GstVideoFormat format = GST_VIDEO_FORMAT_I420;
  /// Padded for a copy by the GPU.
  bool padded = false;
  std::optional<Surfaces> surfaces;
};

/// Decoding and all work on pictures, on the CPU. The request and the design must outlive it.
class CpuStages {
 public:
  /// Adds the trunk, which decodes and deinterlaces.
  CpuStages(const VideoRequest& request, VideoDesign& design);

  /// Adds what scales, converts, tone-maps and turns, up to a queue before the encoder.
  void add_limb(const Rendering& rendering, const CpuFrames& wanted, Limb& limb);

 private:
  void count_filter_library();

  const VideoRequest& request_;
  VideoDesign& design_;
  PoolChain trunk_;
  bool counted_filters_ = false;
};

[[nodiscard]] GstVideoFormat planar_format(std::uint32_t bit_depth);

}  // namespace tidepool::pipeline
