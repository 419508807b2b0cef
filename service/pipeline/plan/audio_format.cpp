#include "service/pipeline/plan/audio_format.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "service/pipeline/input/details.h"
#include "service/pipeline/plan/channel_layouts.h"

namespace tidepool::pipeline {
namespace {

constexpr int flac_frame_samples = 4096;

AudioFormat pcm_format_for(const AudioCoding& source) {
  if (source.floating_point) {
    return source.bits > 32 ? AudioFormat{"pcm_f64le", AV_SAMPLE_FMT_DBL, 64}
                            : AudioFormat{"pcm_f32le", AV_SAMPLE_FMT_FLT, 32};
  }
  return source.bits <= 8    ? AudioFormat{"pcm_u8", AV_SAMPLE_FMT_U8, 8}
         : source.bits <= 16 ? AudioFormat{"pcm_s16le", AV_SAMPLE_FMT_S16, 16}
         : source.bits <= 24 ? AudioFormat{"pcm_s24le", AV_SAMPLE_FMT_S32, 24}
                             : AudioFormat{"pcm_s32le", AV_SAMPLE_FMT_S32, 32};
}

AudioFormat codec_format_for(const AudioCoding& source, const EffectiveAudio& audio) {
  switch (audio.codec) {
    case AudioCodec::opus:
      // Without a mapping family, libavcodec 5.1 puts the channels of 5.0 and 6.1 in the wrong order.
      return {.encoder = "libopus",
              .samples = AV_SAMPLE_FMT_FLT,
              .options = audio.channels > 2 ? AvOptions{{"mapping_family", "1"}} : AvOptions{}};
    case AudioCodec::mp3:
      return {"libmp3lame", AV_SAMPLE_FMT_FLTP};
    case AudioCodec::ac3: {
      // A receiver turns AC-3 down by the loudness that it states. -31 means that it is left as it is.
      const long stated = std::max(std::lround(audio.loudness_lufs.value_or(-31)), -31L);
      return {
          .encoder = "ac3", .samples = AV_SAMPLE_FMT_FLTP, .options = {{"dialnorm", std::to_string(stated)}}};
    }
    case AudioCodec::flac:
      // libavcodec 5.1 encodes at most 24 bits, and few players decode more.
      return {.encoder = "flac",
              .samples = source.bits > 16 ? AV_SAMPLE_FMT_S32 : AV_SAMPLE_FMT_S16,
              .bits = source.bits > 16 ? 24U : 16U,
              .options = {{"frame_size", std::to_string(flac_frame_samples)}}};
    case AudioCodec::pcm:
      return pcm_format_for(source);
    default:
      return {"aac", AV_SAMPLE_FMT_FLTP};
  }
}

}  // namespace

AudioCoding coding_of(const MediaInfo& input, const AudioTrack& track) {
  const auto& codings = details_of(input).audio;
  const auto found = codings.find(track.stream);
  return found == codings.end() ? AudioCoding{} : found->second;
}

AudioFormat format_of(const MediaInfo& input, const EffectiveAudio& audio) {
  const AudioTrack& source = input.audio.at(audio.track);
  AudioCoding coding = coding_of(input, source);
  // Eight bits are too few for audio that is made quieter.
  coding.bits = std::max(coding.bits, audio.loudness_lufs ? 16U : 0U);
  AudioFormat format = codec_format_for(coding, audio);
  format.layout = layout_for(audio.codec, source, audio.channels).name;
  format.sample_rate = audio.sample_rate;
  format.bitrate_kbps = audio.bitrate_kbps.value_or(0);
  return format;
}

int frame_samples_of(const EffectiveAudio& audio) {
  switch (audio.codec) {
    case AudioCodec::opus:
      return 960;
    case AudioCodec::mp3:
      return audio.sample_rate < 32000 ? 576 : 1152;
    case AudioCodec::ac3:
      return 1536;
    case AudioCodec::flac:
      return flac_frame_samples;
    case AudioCodec::pcm:
      return pcm_frame_samples;
    default:
      return 1024;
  }
}

}  // namespace tidepool::pipeline
