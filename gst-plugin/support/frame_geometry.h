#pragma once

#include <array>
#include <cstdint>

#include <gst/video/video.h>
#include <tidepool/pool/bytes.h>

namespace tidepool::codecs {

struct PlaneLayout {
  std::array<gsize, GST_VIDEO_MAX_PLANES> offsets{};
  std::array<gint, GST_VIDEO_MAX_PLANES> strides{};
};

/// The padded size of the planar frames that `leandec` decodes into. Every row is aligned to 64 bytes, and
/// there is room beyond the picture for whole blocks and for SIMD code that reads past the end.
struct FrameGeometry {
  GstVideoFormat format = GST_VIDEO_FORMAT_UNKNOWN;
  std::uint32_t width = 0;
  std::uint32_t rows = 0;

  /// The geometry that each library needs for a coded size.
  [[nodiscard]] static FrameGeometry for_libavcodec(GstVideoFormat format, std::uint32_t width,
                                                    std::uint32_t height);
  [[nodiscard]] static FrameGeometry for_dav1d(GstVideoFormat format, std::uint32_t width,
                                               std::uint32_t height);

  [[nodiscard]] PlaneLayout planes() const;
  [[nodiscard]] Bytes bytes() const;
  bool operator==(const FrameGeometry&) const = default;
};

}  // namespace tidepool::codecs
