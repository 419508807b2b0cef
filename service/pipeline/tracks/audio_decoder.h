#pragma once

#include "service/pipeline/tracks/audio_encoder.h"
#include "service/pipeline/tracks/damage_count.h"
#include "service/pipeline/tracks/sound_clock.h"

namespace tidepool::pipeline {

/// Decodes one track once, for all the outputs that encode it.
class AudioDecoder final : public TrackSink {
 public:
  explicit AudioDecoder(Window window) : window_(window) {}

  void add(AudioEncoder encoder) { encoders_.push_back(std::move(encoder)); }

  [[nodiscard]] Result<> take(const AVStream& stream, const AVPacket& packet) override;
  [[nodiscard]] bool satisfied() const override;
  [[nodiscard]] Result<> finish(Time input_end) override;
  [[nodiscard]] std::optional<Time> reached() const override { return clock_.end_in_file(); }
  [[nodiscard]] bool met_damage() const override { return damage_.any(); }

 private:
  [[nodiscard]] Result<> decode(const AVPacket* packet);

  Window window_;
  AvOwned<AVCodecContext> decoder_;
  std::vector<AudioEncoder> encoders_;
  SoundClock clock_;
  DamageCount damage_;
};

}  // namespace tidepool::pipeline
