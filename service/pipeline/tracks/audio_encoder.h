#pragma once

#include <functional>

#include "service/pipeline/plan/audio_format.h"
#include "service/pipeline/tracks/audio_gain.h"
#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {

/// The most silence that is inserted into one track in total. Further gaps remain as gaps in the output's
/// timestamps, so that a small file cannot cause unlimited work.
inline constexpr Time max_filled_silence = std::chrono::hours{6};

/// Decides which samples of the input's timeline an encoder is given.
struct AudioTiming {
  TrimWindow window;
  /// The audio is padded with silence to the input's length, because HLS players stall where a track has no
  /// data.
  bool padded = false;
  Time most_silence = max_filled_silence;

  [[nodiscard]] static AudioTiming of(const TrackRoute& route) {
    return {route.window, route.container.is_package()};
  }
  bool operator==(const AudioTiming&) const = default;
};

/// Mixes, resamples, trims, amplifies and encodes one audio track for one output. Players time audio by
/// counting samples, so the encoder keeps that count in sync with the source's timestamps: it fills gaps with
/// silence and cuts overlaps.
class AudioEncoder {
 public:
  /// Takes packets that are timed in nanoseconds, and null after the last.
  using PacketSink = std::function<Result<>(Packet)>;
  /// Is told the codec's parameters, and returns where the packets go.
  using Connect = std::function<PacketSink(AvOwned<AVCodecParameters>)>;

  /// `gain` may be null. It is first read when audio arrives, so it can be measured after this call.
  [[nodiscard]] static Result<AudioEncoder> open(const AudioFormat& format, const AudioTiming& timing,
                                                 std::shared_ptr<const AudioGain> gain,
                                                 const Connect& connect, std::stop_token stop);
  /// Opens an encoder for a new track of an output. `max_channels` is the limit that the job sets, if any.
  [[nodiscard]] static Result<AudioEncoder> open(const MediaInfo& input, const EffectiveAudio& settings,
                                                 std::optional<std::uint32_t> max_channels,
                                                 const TrackRoute& route,
                                                 std::shared_ptr<const AudioGain> gain, std::stop_token stop);

  /// The frame's format may differ from the previous frame's. A frame without a time directly follows the
  /// previous one.
  [[nodiscard]] Result<> take(const AVFrame& frame, std::optional<Time> time);
  [[nodiscard]] Result<> finish(Time input_end);
  /// Set if the track gained channels in mid-stream, which had to be mixed down.
  [[nodiscard]] const std::optional<Warning>& warning() const { return warning_; }

 private:
  AudioEncoder(AvOwned<AVCodecContext> encoder, const AudioTiming& timing,
               std::shared_ptr<const AudioGain> gain, PacketSink sink, std::stop_token stop);

  [[nodiscard]] AvOwned<AVFrame> new_frame(int samples, AVSampleFormat format) const;
  [[nodiscard]] std::int64_t sample_at(Time time) const;
  [[nodiscard]] Result<> sync_to(Time time);
  [[nodiscard]] Result<> add_silence(std::int64_t until);
  [[nodiscard]] Result<> encode_silence(std::int64_t until);
  [[nodiscard]] Result<> repeat_silence(std::int64_t frames);
  [[nodiscard]] Result<> write(Packet packet) const;
  /// A null frame drains the resampler.
  [[nodiscard]] Result<> resample(const AVFrame* frame);
  [[nodiscard]] Result<> append(const AVFrame& samples);
  /// A null frame drains the filter.
  [[nodiscard]] Result<> amplify(AvOwned<AVFrame> samples);
  [[nodiscard]] Result<> store(const AVFrame& samples);
  [[nodiscard]] Result<> push_out_delay();
  /// A null frame drains the encoder.
  [[nodiscard]] Result<> encode(const AVFrame* frame);
  [[nodiscard]] Result<> encode_waiting(int at_least);

  AvOwned<AVCodecContext> encoder_;
  int frame_size_;
  PacketSink sink_;
  std::stop_token stop_;
  AudioTiming timing_;
  std::shared_ptr<const AudioGain> gain_;
  std::optional<GainFilter> gain_filter_;
  /// The format that the resampler outputs. It is the encoder's, unless a gain is still to be applied.
  AVSampleFormat mixed_format_;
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
