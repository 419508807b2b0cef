#pragma once

#include <span>
#include <vector>

#include "gst-plugin/codecs/lean/libav.h"

// The caps' codec is as avcodec_get_name gives it, pixel-format as av_get_pix_fmt_name does, bits-per-sample
// is bits_per_coded_sample, and palette is AV_PKT_DATA_PALETTE. A side is at most 16384. A change to any
// field but palette or the interlacing restarts the decoder.
namespace tidepool::codecs {

/// Whether pictures with these caps are decoded into libavcodec's own memory, and then copied into the pool.
[[nodiscard]] bool is_copied(const GstStructure* caps);

[[nodiscard]] AvPtr<AVPacket> packet_of(std::span<const guint8> coded);

/// Translates a coded stream's caps into libavcodec's contexts and packets. `record` is the configuration
/// record, the caps' `codec_data`.
class LibavcodecStream {
 public:
  using Coded = std::span<const guint8>;

  /// Fails if libavcodec has no decoder for the stream.
  [[nodiscard]] static Result<LibavcodecStream> read(const GstStructure* caps, Coded record);
  /// Applies new caps of the same codec.
  void configure(const GstStructure* caps, Coded record);

  /// Thread-safe.
  [[nodiscard]] bool is_copied() const { return copied_; }
  /// Returns a configured decoder context that has not been opened.
  [[nodiscard]] AvPtr<AVCodecContext> new_context() const;
  /// Builds a packet, and attaches the record or the palette if it has changed since the last packet.
  [[nodiscard]] AvPtr<AVPacket> next_packet(Coded coded, Coded alpha);
  /// Applies the container's field order to a picture that the decoder did not mark as interlaced.
  void add_field_order(AVFrame& picture) const;

 private:
  LibavcodecStream() = default;

  const AVCodec* codec_ = nullptr;
  bool copied_ = false;
  /// The stream is Baseline H.264, which has no B-frames.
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
