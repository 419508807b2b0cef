#pragma once

#include <span>
#include <vector>

#include "gst-plugin/codecs/lean/av.h"

namespace tidepool::codecs {

/// Whether pictures under these caps are drawn in libavcodec's own memory, and then copied.
[[nodiscard]] bool is_copied(const GstStructure* caps);

[[nodiscard]] AvOwned<AVPacket> packet_of(std::span<const guint8> coded);

/// What caps say of a coded stream, in libavcodec's terms.
class LibavcodecStream {
 public:
  using Coded = std::span<const guint8>;

  /// Fails where libavcodec has no decoder for it.
  [[nodiscard]] static Result<LibavcodecStream> read(const GstStructure* caps, Coded record);
  /// Takes in later caps of the same codec.
  void configure(const GstStructure* caps, Coded record);

  /// Any thread may ask.
  [[nodiscard]] bool is_copied() const { return copied_; }
  /// A decoder that has yet to be opened.
  [[nodiscard]] AvOwned<AVCodecContext> new_context() const;
  /// It brings along a record or a palette that the decoder has not seen.
  [[nodiscard]] AvOwned<AVPacket> next_packet(Coded coded, Coded alpha);
  /// Gives the container's field order to a picture that has none of its own.
  void add_field_order(AVFrame& picture) const;

 private:
  LibavcodecStream() = default;

  const AVCodec* codec_ = nullptr;
  bool copied_ = false;
  /// H.264 of a profile that has no B-frames.
  bool baseline_ = false;
  int width_ = 0;
  int height_ = 0;
  guint tag_ = 0;
  int bits_per_sample_ = 0;
  AVPixelFormat format_ = AV_PIX_FMT_NONE;
  AVFieldOrder field_order_ = AV_FIELD_UNKNOWN;
  std::vector<guint8> record_;
  bool record_is_new_ = false;
  std::vector<guint8> palette_;
  bool palette_is_new_ = false;
};

}  // namespace tidepool::codecs
