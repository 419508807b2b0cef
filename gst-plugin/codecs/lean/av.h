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

/// What the elements on FFmpeg's libraries share.
namespace tidepool::codecs {

struct AvRelease {
  void operator()(AVCodecContext* context) const { avcodec_free_context(&context); }
  void operator()(AVFrame* frame) const { av_frame_free(&frame); }
  void operator()(AVPacket* packet) const { av_packet_free(&packet); }
};

template <class T>
using AvOwned = std::unique_ptr<T, AvRelease>;

/// Takes over what an `av_*_alloc` returned, and throws as `new` does if that is null.
template <class T>
[[nodiscard]] AvOwned<T> allocated(T* handle) {
  return handle != nullptr ? AvOwned<T>{handle} : throw std::bad_alloc{};
}

/// A context that logs nothing, since the process's one log callback is not ours to set.
[[nodiscard]] AvOwned<AVCodecContext> quiet_context(const AVCodec* codec);

[[nodiscard]] Error av_error(int status, const std::string& doing);

/// Unknown, and none, for a format that the other side lacks.
[[nodiscard]] GstVideoFormat video_format(AVPixelFormat format);
[[nodiscard]] AVPixelFormat pixel_format(GstVideoFormat format);

/// What `leandec` puts out for pictures of any format: it is as deep, up to 12 bits, has at least as much
/// chroma, and has no alpha. Unknown for a format that cannot be read.
[[nodiscard]] GstVideoFormat decoded_format(AVPixelFormat format);

/// The formats that `leandec` puts out, as a list in caps' notation.
inline constexpr const char* decoded_formats =
    "{I420,I420_10LE,I420_12LE,Y42B,I422_10LE,I422_12LE,Y444,Y444_10LE,Y444_12LE,GBR,GBR_10LE,GBR_12LE,"
    "GRAY8}";

/// A read-only picture on the pixels of `mapped`. It has the mapping, and with it the buffer, for exactly as
/// long as a library needs the pixels.
[[nodiscard]] AvOwned<AVFrame> picture_on(std::unique_ptr<gst::MappedFrame> mapped);

}  // namespace tidepool::codecs
