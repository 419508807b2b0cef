#include "service/pipeline/plan/audio_memory.h"

#include <set>

namespace tidepool::pipeline {
namespace {

/// libavcodec's AAC decoder has tables for the largest layout, whatever the track's.
Bytes audio_decoder_bytes(std::string_view codec) { return codec.starts_with("aac") ? kib(832) : kib(384); }

/// The figure includes the encoder's resampler.
Bytes audio_encoder_bytes(const EffectiveAudio& audio) {
  switch (audio.codec) {
    case AudioCodec::aac:
      return kib(audio.channels > 2 ? 288 : 176) * audio.channels;
    case AudioCodec::opus:
      return kib(112) * audio.channels;
    case AudioCodec::mp3:
      return kib(768);
    case AudioCodec::ac3:
      return kib(256) + kib(96) * audio.channels;
    case AudioCodec::flac:
      // The encoder has room for eight channels of the largest block, whatever the track's.
      return kib(7680) + kib(128) * audio.channels;
    case AudioCodec::pcm:
      return kib(96) * audio.channels;
    default:
      return {};
  }
}

/// libavformat keeps the decoder that it opened to probe a track, even if no output takes that track.
Bytes probe_decoder_bytes(const MediaInfo& input) {
  Bytes bytes;
  for (const AudioTrack& track : input.audio) {
    bytes += audio_decoder_bytes(track.codec);
  }
  return bytes;
}

Bytes meter_and_limiter_bytes(const EffectiveAudio& audio) {
  // ebur128 keeps windows of 0.4 and 3 seconds for each channel, in double precision.
  const Bytes windows = Bytes{audio.sample_rate} * sizeof(double) * 34 / 10;
  // Both filters work on oversampled copies of their frames.
  constexpr Bytes each_channel = kib(1280);
  constexpr Bytes tables = mib(1);
  return tables + (windows + each_channel) * audio.channels;
}

}  // namespace

Bytes audio_codec_bytes(const MediaInfo& input, std::span<const EffectiveOutput> outputs) {
  Bytes bytes = probe_decoder_bytes(input);
  std::set<std::uint32_t> decoded;
  for (const EffectiveOutput& output : outputs) {
    for (const EffectiveAudio& audio : output.audio) {
      bytes +=
          decoded.insert(audio.track).second ? audio_decoder_bytes(input.audio[audio.track].codec) : Bytes{};
      bytes += audio_encoder_bytes(audio);
    }
  }
  return bytes;
}

Bytes loudness_bytes(const MediaInfo& input, std::span<const EffectiveOutput> outputs) {
  Bytes bytes;
  for (const EffectiveOutput& output : outputs) {
    for (EffectiveAudio audio : output.audio) {
      if (audio.loudness_lufs) {
        // A lossless codec is measured as PCM.
        audio.codec = audio.codec == AudioCodec::flac ? AudioCodec::pcm : audio.codec;
        bytes += audio_decoder_bytes(input.audio[audio.track].codec) + audio_encoder_bytes(audio) +
                 audio_decoder_bytes(name_of(audio.codec)) + meter_and_limiter_bytes(audio);
      }
    }
  }
  return bytes == Bytes{} ? bytes : bytes + probe_decoder_bytes(input);
}

}  // namespace tidepool::pipeline
