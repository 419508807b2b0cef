#pragma once

#include <memory>

extern "C" {
#include <libavcodec/avcodec.h>
}
#include <gst/video/video.h>
#include <tidepool/pool/error.h>

namespace tidepool::errc {
/// A codec library failed for a reason other than its settings or its input.
inline constexpr ErrorKind codec_failed{"codec_failed"};
}  // namespace tidepool::errc

namespace tidepool::codecs {

/// A `std::unique_ptr` deleter for libavcodec's objects.
struct LibavRelease {
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
};

template <class T>
using AvPtr = std::unique_ptr<T, LibavRelease>;

/// The format that `leandec` outputs for pictures of `format`. It keeps the bit depth up to 12, has at least
/// as much chroma resolution, and has no alpha. Returns `UNKNOWN` if libswscale cannot read the format.
[[nodiscard]] GstVideoFormat decoded_format(AVPixelFormat format);

}  // namespace tidepool::codecs
