#pragma once

#include <memory>
#include <span>

#include <gst/video/gstvideoutils.h>

namespace tidepool::codecs {

struct CodecRelease {
  void operator()(GstVideoCodecFrame* frame) const { gst_video_codec_frame_unref(frame); }
  void operator()(GstVideoCodecState* state) const { gst_video_codec_state_unref(state); }
};

using CodecFrame = std::unique_ptr<GstVideoCodecFrame, CodecRelease>;
using CodecState = std::unique_ptr<GstVideoCodecState, CodecRelease>;

/// The bytes of a buffer, which must outlive this. They are empty if it cannot be mapped.
class MappedBuffer {
 public:
  MappedBuffer(GstBuffer* buffer, GstMapFlags flags)
      : buffer_(gst_buffer_map(buffer, &map_, flags) != FALSE ? buffer : nullptr) {}
  MappedBuffer(const MappedBuffer&) = delete;
  MappedBuffer& operator=(const MappedBuffer&) = delete;
  ~MappedBuffer() {
    if (buffer_ != nullptr) {
      gst_buffer_unmap(buffer_, &map_);
    }
  }

  [[nodiscard]] std::span<guint8> bytes() const {
    return buffer_ == nullptr ? std::span<guint8>{} : std::span{map_.data, map_.size};
  }

 private:
  GstMapInfo map_{};
  GstBuffer* buffer_;
};

}  // namespace tidepool::codecs
