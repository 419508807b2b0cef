#pragma once

#include <optional>

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// Converts text subtitles between formats through ASS, which libavcodec decodes all of them to.
class SubtitleConverter {
 public:
  [[nodiscard]] static std::optional<SubtitleConverter> open(const AVCodecParameters& from, AVCodecID to);

  [[nodiscard]] const AVCodecContext* encoder() const { return encoder_.get(); }

  /// Returns a null packet for a cue that shows nothing, and no value if the cue cannot be converted.
  [[nodiscard]] std::optional<Packet> convert(AVPacket& packet);
  /// Whether any vector drawings were dropped. Only ASS can show them.
  [[nodiscard]] bool dropped_drawings() const { return dropped_drawings_; }

 private:
  SubtitleConverter(AvOwned<AVCodecContext> decoder, AvOwned<AVCodecContext> encoder)
      : decoder_(std::move(decoder)), encoder_(std::move(encoder)) {}

  /// Removes drawings from a line and escapes its text for the encoder. Returns whether any text remains.
  [[nodiscard]] bool prepare(AVSubtitleRect& line);

  AvOwned<AVCodecContext> decoder_;
  AvOwned<AVCodecContext> encoder_;
  bool dropped_drawings_ = false;
};

}  // namespace tidepool::pipeline
