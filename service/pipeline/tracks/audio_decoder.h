#pragma once

#include <deque>
#include <map>
#include <span>

#include "service/pipeline/tracks/audio_account.h"
#include "service/pipeline/tracks/audio_encoder.h"
#include "service/pipeline/tracks/jitter_filter.h"
#include "service/pipeline/tracks/sound_clock.h"

namespace tidepool::pipeline {

/// For each of `input.audio` that an output encodes: the most decoded audio that may wait for its times to be
/// evened out.
[[nodiscard]] std::map<std::uint32_t, Bytes> waiting_audio_limits(const MediaInfo& input,
                                                                  std::span<const EffectiveOutput> outputs);

/// Decodes one track once, for all the outputs that encode it. A track that is only copied is decoded too,
/// with no encoder, since nothing else shows whether its packets are sound.
class AudioDecoder final : public TrackSink {
 public:
  AudioDecoder(Window window, AudioAccount account, Bytes most_waiting)
      : window_(window), account_(std::move(account)), most_waiting_(most_waiting) {}

  void add(AudioEncoder encoder) { encoders_.push_back(std::move(encoder)); }

  [[nodiscard]] Result<> take(const AVStream& stream, const AVPacket& packet) override;
  [[nodiscard]] bool satisfied() const override;
  [[nodiscard]] Result<> finish(Time input_end) override;
  [[nodiscard]] std::vector<Loss> losses() override { return account_.losses(); }
  [[nodiscard]] std::vector<Warning> warnings() const override;

 private:
  /// Null drains the decoder. The result says whether the packet was good.
  [[nodiscard]] Result<bool> decode(const AVPacket* packet);
  [[nodiscard]] Result<> encode_waiting(bool all);

  Window window_;
  /// The stream that the decoder is for.
  int stream_ = -1;
  AvOwned<AVCodecContext> decoder_;
  std::vector<AudioEncoder> encoders_;
  SoundClock clock_;
  /// Where the last packet ends.
  Time sent_end_{};
  AudioAccount account_;
  /// The frames whose times the filter has yet to decide, and their size.
  JitterFilter jitter_;
  std::deque<AvOwned<AVFrame>> waiting_;
  Bytes waiting_bytes_;
  Bytes most_waiting_;
};

}  // namespace tidepool::pipeline
