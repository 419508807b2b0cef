#pragma once

#include <deque>
#include <map>
#include <span>

#include "service/pipeline/tracks/audio_clock.h"
#include "service/pipeline/tracks/audio_encoder.h"
#include "service/pipeline/tracks/audio_loss_counter.h"
#include "service/pipeline/tracks/jitter_filter.h"

namespace tidepool::pipeline {

/// Returns the most decoded audio that the jitter filter may buffer, for each track of `input.audio` that an
/// output encodes.
[[nodiscard]] std::map<std::uint32_t, Bytes> waiting_audio_limits(const MediaInfo& input,
                                                                  std::span<const EffectiveOutput> outputs);

/// Decodes one audio track once for all outputs that encode it. A track that is only copied is decoded too,
/// without an encoder, because only decoding shows whether its packets are intact.
class AudioDecoder final : public TrackSink {
 public:
  AudioDecoder(TrimWindow window, AudioLossCounter loss_counter, Bytes max_waiting)
      : window_(window), loss_counter_(std::move(loss_counter)), max_waiting_(max_waiting) {}

  void add(AudioEncoder encoder) { encoders_.push_back(std::move(encoder)); }

  [[nodiscard]] Result<> take(const AVStream& stream, const AVPacket& packet) override;
  [[nodiscard]] bool passed_trim_end() const override;
  [[nodiscard]] Result<> finish(Time input_end) override;
  [[nodiscard]] std::vector<Loss> losses() override { return loss_counter_.losses(); }
  [[nodiscard]] std::vector<Warning> warnings() const override;

 private:
  /// Returns whether the packet decoded without error. A null packet drains the decoder.
  [[nodiscard]] Result<bool> decode(const AVPacket* packet);
  [[nodiscard]] Result<> encode_waiting(bool all);

  TrimWindow window_;
  /// The index of the stream that `decoder_` was opened for.
  int stream_ = -1;
  AvOwned<AVCodecContext> decoder_;
  std::vector<AudioEncoder> encoders_;
  AudioClock clock_;
  /// The end time of the last packet.
  Time sent_end_{};
  /// How many more packets without a timestamp may belong to the last one that had one.
  int frames_left_in_pes_ = 0;
  AudioLossCounter loss_counter_;
  /// The jitter filter, the frames that wait for it to decide their times, and their total size.
  JitterFilter jitter_;
  std::deque<AvOwned<AVFrame>> waiting_;
  Bytes waiting_bytes_;
  Bytes max_waiting_;
};

}  // namespace tidepool::pipeline
