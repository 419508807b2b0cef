#pragma once

#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {

/// Mixes, resamples, trims and encodes one track for one output. Players go by the count of samples, so it
/// keeps that in step with the source's times: it fills gaps with silence, and cuts overlaps.
class AudioEncoder {
 public:
  [[nodiscard]] static Result<AudioEncoder> open(const AudioTrack& source, const EffectiveAudio& settings,
                                                 const Route& route, std::stop_token stop);

  /// The frame's format may differ from the last one's, and without a time it follows that one.
  [[nodiscard]] Result<> take(const AVFrame& frame, std::optional<Time> time);
  [[nodiscard]] Result<> finish(Time input_end);

 private:
  AudioEncoder(AvOwned<AVCodecContext> encoder, Writer::Port port, const Route& route, std::stop_token stop);

  [[nodiscard]] AvOwned<AVFrame> new_frame(int samples) const;
  [[nodiscard]] std::int64_t sample_at(Time time) const;
  [[nodiscard]] Result<> keep_in_step(Time time);
  [[nodiscard]] Result<> add_silence(std::int64_t until);
  /// Null drains the resampler.
  [[nodiscard]] Result<> resample(const AVFrame* frame);
  [[nodiscard]] Result<> append(const AVFrame& samples);
  /// Null drains the encoder.
  [[nodiscard]] Result<> encode(const AVFrame* frame);
  [[nodiscard]] Result<> encode_waiting(int at_least);

  AvOwned<AVCodecContext> encoder_;
  Writer::Port port_;
  std::stop_token stop_;
  /// Players of HLS stall where a track has nothing, so there the sound lasts as long as the input.
  bool padded_;
  AvOwned<SwrContext> resampler_;
  /// The format that the resampler is set up for.
  AvOwned<AVFrame> format_;
  AvOwned<AVAudioFifo> waiting_;
  /// These count the encoder's samples from the timeline's zero.
  std::int64_t from_;
  std::int64_t until_;
  std::optional<std::int64_t> next_;
  std::optional<std::int64_t> next_encoded_;
  std::int64_t offset_ = 0;
  /// How many of the next samples overlap those that have been.
  std::int64_t surplus_ = 0;
};

}  // namespace tidepool::pipeline
