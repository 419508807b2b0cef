#pragma once

#include <gst/video/video.h>

#include "service/pipeline/backends/common/pool_chain.h"

namespace tidepool::pipeline {

struct CpuFrame {
  GstVideoFormat format;
  std::uint32_t width;
  std::uint32_t height;

  bool operator==(const CpuFrame&) const = default;

  /// What it costs in a pool.
  [[nodiscard]] Bytes bytes(bool padded = false) const;
};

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

/// All work on pictures, on the CPU. The request and the design must outlive it.
class CpuStages {
 public:
  /// Adds the decode chain, which decodes and deinterlaces.
  CpuStages(const VideoRequest& request, VideoDesign& design);
  /// The same behind a GPU's decoder, which ends the design's decode chain and downloads into frames of
  /// `cost`.
  CpuStages(const VideoRequest& request, VideoDesign& design, const CpuFrame& downloaded, Bytes cost);

  /// Adds what scales, converts, tone-maps and turns, up to a queue before the encoder.
  void add_branch(const Rendition& rendition, const CpuFrames& wanted, Branch& branch);

 private:
  void end_decode_chain();
  void count_filter_library();

  const VideoRequest& request_;
  VideoDesign& design_;
  PoolChain decode_chain_;
  /// What the decode chain puts out.
  CpuFrame frame_;
  bool counted_filters_ = false;
};

[[nodiscard]] GstVideoFormat planar_format(std::uint32_t bit_depth);

}  // namespace tidepool::pipeline
