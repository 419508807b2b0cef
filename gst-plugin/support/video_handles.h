#pragma once

#include <memory>
#include <span>

#include <gst/video/video.h>

namespace tidepool::gst {

struct CodecRelease {
  void operator()(GstVideoCodecFrame* frame) const { gst_video_codec_frame_unref(frame); }
  void operator()(GstVideoCodecState* state) const { gst_video_codec_state_unref(state); }
};

using CodecFrame = std::unique_ptr<GstVideoCodecFrame, CodecRelease>;
using CodecState = std::unique_ptr<GstVideoCodecState, CodecRelease>;

/// Maps a buffer, which must outlive this object. `bytes()` is empty if the mapping failed.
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

/// Maps a raw video frame, and keeps its buffer alive.
class MappedVideoFrame {
 public:
  /// Returns null if the buffer cannot be mapped.
  [[nodiscard]] static std::unique_ptr<MappedVideoFrame> map(const GstVideoInfo& info, GstBuffer* buffer,
                                                             GstMapFlags flags) {
    auto mapped = std::make_unique<MappedVideoFrame>();
    if (gst_video_frame_map(&mapped->frame_, &info, buffer, flags) == FALSE) {
      mapped->frame_.buffer = nullptr;
      return nullptr;
    }
    return mapped;
  }

  MappedVideoFrame() = default;
  MappedVideoFrame(const MappedVideoFrame&) = delete;
  MappedVideoFrame& operator=(const MappedVideoFrame&) = delete;
  ~MappedVideoFrame() {
    if (frame_.buffer != nullptr) {
      gst_video_frame_unmap(&frame_);
    }
  }

  [[nodiscard]] GstVideoFrame& get() { return frame_; }

 private:
  GstVideoFrame frame_{};
};

}  // namespace tidepool::gst
