#pragma once

#include "service/pipeline/tracks/audio_encoder.h"

namespace tidepool::pipeline {

/// Decodes one track once, for all the outputs that encode it.
class AudioDecoder final : public TrackSink {
 public:
  explicit AudioDecoder(Window window) : window_(window) {}

  void add(AudioEncoder encoder) { encoders_.push_back(std::move(encoder)); }

  [[nodiscard]] Result<> take(const AVStream& stream, const AVPacket& packet) override;
  [[nodiscard]] bool satisfied() const override;
  [[nodiscard]] Result<> finish(Time input_end) override;
  [[nodiscard]] std::optional<Time> reached() const override {
    return times_are_wrong_ ? std::max(reached_, sent_end_) : reached_;
  }
  [[nodiscard]] bool met_damage() const override {
    constexpr Bytes longest_tag = kib(4);
    return met_damage_ || (skipped_ && undecoded_ > longest_tag);
  }

 private:
  [[nodiscard]] Result<> decode(const AVPacket* packet);

  Window window_;
  AvOwned<AVCodecContext> decoder_;
  std::vector<AudioEncoder> encoders_;
  Time reached_{};
  Time sent_end_{};
  int counted_rate_ = 0;
  int first_rate_ = 0;
  bool times_are_wrong_ = false;
  bool first_sent_ = false;
  bool decoded_any_ = false;
  /// It counts as damage only between good frames: a capture may begin within one, and a tag may follow the
  /// last.
  bool skipped_ = false;
  /// Since the last good frame.
  Bytes undecoded_;
  bool met_damage_ = false;
};

}  // namespace tidepool::pipeline
