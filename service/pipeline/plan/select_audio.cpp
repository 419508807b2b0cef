#include <algorithm>
#include <array>
#include <numeric>

#include "service/pipeline/plan/channel_layouts.h"
#include "service/pipeline/plan/output_selection.h"

namespace tidepool::pipeline {
namespace {

constexpr std::uint32_t kbps_per_channel = 64;

std::uint32_t sample_rate_for(AudioCodec codec, std::uint32_t source) {
  constexpr std::array aac_rates{8000U,  11025U, 12000U, 16000U, 22050U, 24000U,
                                 32000U, 44100U, 48000U, 64000U, 88200U, 96000U};
  const auto* rate = std::ranges::lower_bound(aac_rates, source);
  return codec == AudioCodec::opus ? 48000 : *std::min(rate, aac_rates.end() - 1);
}

tl::unexpected<Error> refuse_audio(const OutputSelection& to, const std::string& setting,
                                   const std::string& why) {
  return fail(errc::unsupported_setting, why, output_field("audio/" + setting, to.index));
}

Result<EffectiveAudio> copy_of(const OutputSelection& to, std::uint32_t track) {
  const AudioTrack& source = to.input.audio[track];
  if (!lists(to.container.audio, source.codec)) {
    return refuse_audio(to, "codec",
                        fmt::format("audio track {} is {}, which cannot be copied into {}", track,
                                    source.codec, to.container.name()));
  }
  return EffectiveAudio{track, AudioCodec::copy, source.channels, source.sample_rate};
}

Result<EffectiveAudio> encoding_of(const OutputSelection& to, std::uint32_t track) {
  const AudioSettings& audio = to.output.audio;
  const AudioTrack& source = to.input.audio[track];
  const AudioCodec codec =
      audio.codec == AudioCodec::automatic ? to.container.usual_audio_codec() : audio.codec;
  const std::uint32_t channels = layout_for(codec, source, audio.channels.value_or(UINT32_MAX)).channels;
  if (channels == 0) {
    return refuse_audio(
        to, "channels",
        fmt::format(
            "audio track {} has {} channels, which {} cannot hold; mix it down, copy it or leave it out",
            track, source.channels, name_of(codec)));
  }
  const std::uint32_t rate = sample_rate_for(codec, source.sample_rate);
  // AAC allows at most six bits for each sample of a channel.
  const std::uint32_t most_kbps = channels * (codec == AudioCodec::opus ? 256 : 6 * rate / 1000);
  if (audio.bitrate_kbps > most_kbps) {
    return refuse_audio(
        to, "bitrate_kbps",
        fmt::format("{} takes at most {} kbit/s for audio track {}", name_of(codec), most_kbps, track));
  }
  return EffectiveAudio{track, codec, channels, rate,
                        audio.bitrate_kbps.value_or(std::min(kbps_per_channel * channels, most_kbps))};
}

}  // namespace

Result<> select_audio(const OutputSelection& to) {
  const AudioSettings& audio = to.output.audio;
  std::vector<std::uint32_t> tracks(audio.codec == AudioCodec::none ? 0 : to.input.audio.size());
  std::iota(tracks.begin(), tracks.end(), 0);
  for (const std::uint32_t track : audio.tracks.value_or(tracks)) {
    if (track >= to.input.audio.size()) {
      return fail(errc::invalid_job,
                  fmt::format("there is no audio track {}: the input has {}, counted from 0", track,
                              to.input.audio.size()),
                  output_field("audio/tracks", to.index));
    }
    if (to.container.audio.empty() || (to.container.one_track && !to.effective.audio.empty())) {
      to.drop(warning::track_dropped,
              fmt::format("audio track {}, for which {} has no place", track, to.container.name()));
      continue;
    }
    const auto settled = audio.codec == AudioCodec::copy ? copy_of(to, track) : encoding_of(to, track);
    if (!settled) {
      return fail(settled.error());
    }
    to.effective.audio.push_back(*settled);
  }
  return {};
}

}  // namespace tidepool::pipeline
