#pragma once

#include <memory>
#include <optional>
#include <string>

extern "C" {
#include <libavcodec/avcodec.h>
}
#include <gst/video/video.h>
#include <tidepool/pool/error.h>

#include "gst-plugin/support/video_handles.h"

namespace tidepool::errc {
/// A codec library failed for a reason other than its settings or its input.
inline constexpr ErrorKind codec_failed{"codec_failed"};
}  // namespace tidepool::errc

/// Helpers for the elements that are built on FFmpeg's libraries.
namespace tidepool::codecs {

struct LibavRelease {
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
};

template <class T>
using AvPtr = std::unique_ptr<T, LibavRelease>;

/// Takes ownership of the result of an `av_*_alloc` call. Throws `std::bad_alloc` if it is null.
template <class T>
[[nodiscard]] AvPtr<T> allocated(T* handle) {
  return handle != nullptr ? AvPtr<T>{handle} : throw std::bad_alloc{};
}

/// Allocates a codec context with logging turned off. FFmpeg has one log callback for the whole process, and
/// that belongs to the application.
[[nodiscard]] AvPtr<AVCodecContext> quiet_context(const AVCodec* codec);

[[nodiscard]] Error av_error(int status, const std::string& doing);

/// Convert between FFmpeg's and GStreamer's pixel formats. They return `UNKNOWN` or `NONE` if there is no
/// equivalent.
[[nodiscard]] GstVideoFormat video_format(AVPixelFormat format);
[[nodiscard]] AVPixelFormat pixel_format(GstVideoFormat format);

/// What `leandec` puts out for pictures of any format: it is as deep, up to 12 bits, has at least as much
/// chroma, and has no alpha. Unknown for a format that cannot be read.
[[nodiscard]] GstVideoFormat decoded_format(AVPixelFormat format);

/// The output formats of `leandec`, as a list in caps syntax.
inline constexpr const char* decoded_formats =
    "{I420,I420_10LE,I420_12LE,Y42B,I422_10LE,I422_12LE,Y444,Y444_10LE,Y444_12LE,GBR,GBR_10LE,GBR_12LE,"
    "GRAY8}";

/// Wraps a mapped frame in a read-only AVFrame without copying. The mapping, and so the buffer, is released
/// when FFmpeg drops its last reference.
[[nodiscard]] AvPtr<AVFrame> picture_on(std::unique_ptr<gst::MappedFrame> mapped);

}  // namespace tidepool::codecs
