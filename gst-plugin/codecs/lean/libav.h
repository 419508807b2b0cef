#pragma once

#include <memory>
#include <string>

#include "gst-plugin/support/libav.h"
#include "gst-plugin/support/video_handles.h"

/// Helpers for the elements that are built on FFmpeg's libraries.
namespace tidepool::codecs {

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

/// The output formats of `leandec`, as a list in caps syntax.
inline constexpr const char* decoded_formats =
    "{I420,I420_10LE,I420_12LE,Y42B,I422_10LE,I422_12LE,Y444,Y444_10LE,Y444_12LE,GBR,GBR_10LE,GBR_12LE,"
    "GRAY8}";

/// Wraps a mapped frame in a read-only AVFrame without copying. The mapping, and so the buffer, is released
/// when FFmpeg drops its last reference.
[[nodiscard]] AvPtr<AVFrame> picture_on(std::unique_ptr<gst::MappedVideoFrame> mapped);

}  // namespace tidepool::codecs
