#pragma once

#include <gst/video/video.h>
#include <tidepool/pool/plan.h>

#include "pool/backends/host/pages.h"

namespace tidepool::pipeline {

/// Where frames are kept: in memory that the CPU can address, or in surfaces on the engine's GPU.
enum class FrameMemory { host, device };

struct FrameFormat {
  GstVideoFormat pixels = GST_VIDEO_FORMAT_I420;
  std::uint32_t width = 0;
  std::uint32_t height = 0;

  bool operator==(const FrameFormat&) const = default;

  /// What one frame costs in a pool of host memory.
  [[nodiscard]] Bytes host_bytes() const {
    GstVideoInfo info;
    const bool valid = gst_video_info_set_format(&info, pixels, width, height) != FALSE;
    return valid ? host::Pages::cost(Bytes{info.size}) : Bytes::overflow();
  }
  /// The same when rows and columns are padded, as a copy by a GPU and libavfilter need them.
  [[nodiscard]] Bytes padded_host_bytes() const {
    return FrameFormat{pixels, GST_ROUND_UP_64(width), GST_ROUND_UP_16(height)}.host_bytes();
  }
};

/// The frames in one pool.
struct PooledFrames {
  FrameFormat format;
  Domain domain;
  /// The cost of one frame.
  Bytes bytes;

  [[nodiscard]] static PooledFrames on_host(const FrameFormat& format) {
    return {format, Domain::host(), format.host_bytes()};
  }
};

/// 4:2:0 in three planes, which software codecs use.
[[nodiscard]] constexpr GstVideoFormat planar_format(std::uint32_t bit_depth) {
  return bit_depth > 8 ? GST_VIDEO_FORMAT_I420_10LE : GST_VIDEO_FORMAT_I420;
}

/// 4:2:0 with the two chroma planes interleaved, which GPUs use.
[[nodiscard]] constexpr GstVideoFormat semi_planar_format(std::uint32_t bit_depth) {
  return bit_depth > 8 ? GST_VIDEO_FORMAT_P010_10LE : GST_VIDEO_FORMAT_NV12;
}

}  // namespace tidepool::pipeline
