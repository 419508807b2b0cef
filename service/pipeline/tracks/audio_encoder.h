#pragma once

#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {

/// The most silence that is inserted into one track in total. Further gaps remain as gaps in the output's
/// timestamps, so that a small file cannot cause unlimited work.
inline constexpr Time max_filled_silence = std::chrono::hours{6};

/// Mixes, resamples, trims and encodes one audio track for one output. Players time audio by counting
/// samples, so the encoder keeps that count in sync with the source's timestamps: it fills gaps with silence
/// and cuts overlaps.
class AudioEncoder {
 public:
  /// `max_channels` is the limit that the job sets, if any.
  [[nodiscard]] static Result<AudioEncoder> open(const AudioTrack& source, const EffectiveAudio& settings,
                                                 std::optional<std::uint32_t> max_channels,
                                                 const TrackRoute& route, std::stop_token stop);

  /// The frame's format may differ from the previous frame's. A frame without a time directly follows the
  /// previous one.
  [[nodiscard]] Result<> take(const AVFrame& frame, std::optional<Time> time);
  [[nodiscard]] Result<> finish(Time input_end);
  /// Set if the track gained channels in mid-stream, which had to be mixed down.
  [[nodiscard]] const std::optional<Warning>& warning() const { return warning_; }

 private:
  AudioEncoder(AvOwned<AVCodecContext> encoder, OutputWriter::Port port, const TrackRoute& route,
               std::stop_token stop);

  [[nodiscard]] AvOwned<AVFrame> new_frame(int samples) const;
  [[nodiscard]] std::int64_t sample_at(Time time) const;
  [[nodiscard]] Result<> sync_to(Time time);
  [[nodiscard]] Result<> add_silence(std::int64_t until);
  [[nodiscard]] Result<> encode_silence(std::int64_t until);
  [[nodiscard]] Result<> repeat_silence(std::int64_t frames);
  [[nodiscard]] Result<> write(Packet packet) const;
  /// A null frame drains the resampler.
  [[nodiscard]] Result<> resample(const AVFrame* frame);
  [[nodiscard]] Result<> append(const AVFrame& samples);
  /// A null frame drains the encoder.
  [[nodiscard]] Result<> encode(const AVFrame* frame);
  [[nodiscard]] Result<> encode_waiting(int at_least);

  AvOwned<AVCodecContext> encoder_;
  OutputWriter::Port port_;
  std::stop_token stop_;
  /// The audio is padded with silence to the input's length, because HLS players stall where a track has no
  /// data.
  bool padded_;
  AvOwned<SwrContext> resampler_;
  /// A frame in the format that the resampler is configured for.
  AvOwned<AVFrame> format_;
  AvOwned<AVAudioFifo> waiting_;
  /// These positions are in output samples, counted from the start of the timeline.
  std::int64_t from_;
  std::int64_t until_;
  std::optional<std::int64_t> next_;
  std::optional<std::int64_t> next_encoded_;
  std::int64_t offset_ = 0;
  /// How many of the next samples overlap earlier ones and must be cut.
  std::int64_t surplus_ = 0;
  /// The samples of silence that bypassed the encoder, and how many of those were filled with copies of its
  /// last packet.
  std::int64_t skipped_ = 0;
  std::int64_t repeated_ = 0;
  Packet last_packet_;

  std::uint32_t track_ = 0;
  int expected_channels_ = 0;
  bool keeps_all_channels_ = false;
  std::optional<Warning> warning_;
};

}  // namespace tidepool::pipeline
