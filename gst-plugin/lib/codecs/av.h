#pragma once

#include <memory>
#include <optional>
#include <string>

extern "C" {
#include <libavcodec/avcodec.h>
}
#include <gst/video/video.h>
#include <tidepool/pool/error.h>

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

/// The mapping of a raw frame.
class MappedFrame {
 public:
  [[nodiscard]] static std::unique_ptr<MappedFrame> map(const GstVideoInfo& info, GstBuffer* buffer,
                                                        GstMapFlags flags);
  MappedFrame() = default;
  MappedFrame(const MappedFrame&) = delete;
  MappedFrame& operator=(const MappedFrame&) = delete;
  ~MappedFrame();

  [[nodiscard]] const GstVideoFrame& get() const { return frame_; }

 private:
  GstVideoFrame frame_{};
};

}  // namespace tidepool::codecs
