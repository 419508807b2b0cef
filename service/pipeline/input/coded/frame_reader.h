#pragma once

#include "service/pipeline/input/coded/nal_repackager.h"

namespace tidepool::pipeline {

/// Prepares the packets of a video track for copying, and describes each from its headers.
class CodedFrameReader {
 public:
  /// Unless `finds_order` is set, every frame's `order` is its place in the stream, and no fields are found.
  /// That saves parsing a stream whose timestamps can be trusted.
  CodedFrameReader(const AVCodecParameters& codec, CopyPackaging packaging, bool finds_order);

  /// The packet's times must be on the `InputTimeline`. It is replaced if its bytes must change.
  [[nodiscard]] CodedFrame take(Packet& packet);

  /// Null unless the codec is H.264 or HEVC.
  [[nodiscard]] const NalRepackager* nal() const { return nal_ ? &*nal_ : nullptr; }

 private:
  void take_mpeg(Packet& packet, CodedFrame& frame);
  void take_vp9(Packet& packet, CodedFrame& frame);
  void find_order(const AVPacket& packet, CodedFrame& frame);

  AVCodecID codec_;
  CopyPackaging packaging_;
  std::optional<NalRepackager> nal_;
  /// Joins VP9's hidden frames to the next frame, or unpacks the B-frames of MPEG-4.
  AvOwned<AVBSFContext> filter_;
  /// The sequence header of MPEG-1, MPEG-2 or MPEG-4.
  std::string mpeg_header_;
  bool mpeg_header_changed_ = false;
  std::unique_ptr<AVCodecParserContext, void (*)(AVCodecParserContext*)> parser_{nullptr, av_parser_close};
  AvOwned<AVCodecContext> parsed_;
  std::int64_t order_ = 0;
  std::int64_t anchors_ = 0;
  /// The parity of the last packet, if it was a first field.
  AVPictureStructure open_field_ = AV_PICTURE_STRUCTURE_UNKNOWN;
};

/// Whether frames of this codec may be stored in another order than they are shown in.
[[nodiscard]] bool may_reorder(AVCodecID codec);

}  // namespace tidepool::pipeline
