#pragma once

#include <memory>
#include <vector>

#include <gst/video/video.h>
#include <tidepool/pool/error.h>

#include "gst-plugin/codecs/lean/scaler_slice.h"

namespace tidepool::codecs {

/// The scaler's input and output formats, as a list in caps syntax.
inline constexpr const char* scalable_formats =
    "{I420,YV12,I420_10LE,I420_12LE,NV12,NV21,P010_10LE,Y42B,I422_10LE,I422_12LE,YUY2,UYVY,Y444,Y444_10LE,"
    "Y444_12LE,"
    "GBR,GBR_10LE,GBR_12LE,RGB,BGR,RGBx,BGRx,xRGB,xBGR,RGBA,BGRA,ARGB,ABGR,GRAY8}";

/// Converts the size, depth, chroma subsampling, range and matrix of frames with zimg, and rotates them, in
/// one pass. Black borders preserve the aspect ratio.
class Scaler {
 public:
  /// `to` is the format after the rotation. A frame is divided among at most `threads` threads. Fails with
  /// `unsupported_setting` if zimg cannot do this conversion.
  [[nodiscard]] static Result<std::unique_ptr<Scaler>> create(const GstVideoInfo& from,
                                                              const GstVideoInfo& to,
                                                              GstVideoOrientationMethod direction,
                                                              std::uint32_t threads);
  [[nodiscard]] Result<> convert(const GstVideoFrame& from, GstVideoFrame& to);

 private:
  Scaler() = default;

  std::vector<ScalerSlice> slices_;
  /// The picture's area within the output frame.
  GstVideoRectangle picture_{};
};

}  // namespace tidepool::codecs
