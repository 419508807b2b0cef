#pragma once

#include <memory>

#include "gst-plugin/support/palette.h"
#include "service/pipeline/libav/av.h"
#include "service/pipeline/plan/image_plan.h"

namespace tidepool::pipeline {

/// Encodes pictures with libavcodec. Each packet is a whole file, except those of an animated GIF, which are
/// for its muxer.
class ImageEncoder {
 public:
  /// The plan must outlive the encoder.
  explicit ImageEncoder(const ImagePlan& plan) : plan_(plan) {}

  /// Takes RGB for PNG and GIF, and otherwise 4:2:0 in the format's own colours. It keeps no reference to the
  /// pixels.
  [[nodiscard]] Result<Packet> encode(const AVFrame& picture);

 private:
  [[nodiscard]] Result<> open(const AVFrame& picture, const AvLog& log);
  [[nodiscard]] Result<Packet> compress(AVFrame& picture, const AvLog& log);

  const ImagePlan& plan_;
  std::unique_ptr<codecs::PaletteMapper> palettes_;
  /// Only an animated GIF keeps this between pictures.
  AvOwned<AVCodecContext> context_;
  std::int64_t pictures_ = 0;
};

}  // namespace tidepool::pipeline
