#include <algorithm>
#include <numeric>

#include "service/pipeline/fields.h"
#include "service/pipeline/plan/audio_format.h"
#include "service/pipeline/plan/audio_rates.h"
#include "service/pipeline/plan/channel_layouts.h"
#include "service/pipeline/plan/output_selection.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr double default_true_peak_dbtp = -1;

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
  if (to.container.is_muxed_by("flac") && to.job.trim != Trim{}) {
    return refuse_audio(to, "codec",
                        "a trim cannot be copied into .flac, whose frames are numbered; use the audio codec "
                        "flac, which loses nothing");
  }
  return EffectiveAudio{track, AudioCodec::copy, source.channels, source.sample_rate};
}

/// Warns of the channels and bits that the codec cannot hold.
void note_codec_limits(const OutputSelection& to, const EffectiveAudio& audio) {
  const AudioTrack& source = to.input.audio[audio.track];
  const bool mixes_unasked = audio.codec == AudioCodec::mp3 || audio.codec == AudioCodec::ac3;
  if (mixes_unasked &&
      audio.channels < std::min(source.channels, to.output.audio.channels.value_or(UINT32_MAX))) {
    to.selection.warnings.push_back(
        {warning::channels_reduced,
         fmt::format("audio track {} is mixed down from {} channels to {} in '{}', since {} holds no more",
                     audio.track, source.channels, audio.channels, to.name(), name_of(audio.codec))});
  }
  const std::uint32_t had = coding_of(to.input, source).bits;
  if (const std::uint32_t kept = format_of(to.input, audio).bits; is_lossless(audio.codec) && kept < had) {
    to.selection.warnings.push_back(
        {warning::depth_reduced,
         fmt::format("audio track {} is reduced from {} bits to {} in '{}', since {} holds no more",
                     audio.track, had, kept, to.name(), name_of(audio.codec))});
  }
}

Result<EffectiveAudio> encoding_of(const OutputSelection& to, std::uint32_t track) {
  const AudioSettings& settings = to.output.audio;
  const AudioTrack& source = to.input.audio[track];
  const AudioCodec codec =
      settings.codec == AudioCodec::automatic ? to.container.usual_audio_codec() : settings.codec;
  const std::uint32_t channels = layout_for(codec, source, settings.channels.value_or(UINT32_MAX)).channels;
  if (channels == 0) {
    return refuse_audio(
        to, "channels",
        fmt::format(
            "audio track {} has {} channels, which {} cannot hold; mix it down, copy it or leave it out",
            track, source.channels, name_of(codec)));
  }
  if (settings.loudness_lufs && channels > 8) {
    return refuse_audio(
        to, "loudness_lufs",
        fmt::format("audio track {} has {} channels, and loudness is measured for at most 8; mix it down",
                    track, channels));
  }
  EffectiveAudio audio{track, codec, channels, source.sample_rate, settings.bitrate_kbps};
  if (settings.loudness_lufs) {
    audio.loudness_lufs = settings.loudness_lufs;
    audio.true_peak_dbtp = settings.true_peak_dbtp.value_or(default_true_peak_dbtp);
  }
  note_codec_limits(to, audio);
  return with_audio_rates(std::move(audio), to.container).map_error([&](Error error) {
    return OutputIndex{to.index}.locate(std::move(error));
  });
}

/// Why some browser would not play the track in an MP4, WebM, HLS or DASH output, or nothing.
std::string audio_browser_obstacle(const OutputSelection& to, const AudioTrack& source) {
  const AudioCoding coding = coding_of(to.input, source);
  const bool webm = to.container.is_muxed_by("webm");
  if (to.output.audio.codec == AudioCodec::automatic && !webm && source.codec != "aac") {
    return fmt::format("it is {}, and only aac plays in every browser", source.codec);
  }
  if (source.codec == "aac" && !lists("LC HE-AAC HE-AACv2", coding.profile)) {
    return fmt::format("browsers do not play AAC's {} profile",
                       coding.profile.empty() ? "unknown" : coding.profile);
  }
  // Vorbis has the same layouts as Opus.
  if (lists("aac opus vorbis", source.codec) &&
      !has_standard_layout(source.codec == "aac" ? AudioCodec::aac : AudioCodec::opus, source)) {
    return fmt::format("browsers do not play its layout, {}", source.channel_layout);
  }
  if (to.container.is_package() && coding.length && to.input.duration > *coding.length + 1s) {
    return "it is shorter than the input, and a player would stall without the padding";
  }
  return {};
}

/// Why the track does not meet the output's settings as it is, or nothing.
std::string audio_copy_obstacle(const OutputSelection& to, const AudioTrack& source) {
  // An encoder's average ends up a little above the bitrate that it was given.
  constexpr double bitrate_tolerance = 1.08;
  const AudioSettings& settings = to.output.audio;
  const AudioCoding coding = coding_of(to.input, source);
  if (settings.loudness_lufs) {
    return "its loudness is normalised";
  }
  if (settings.codec != AudioCodec::automatic && audio_codec_of(source.codec) != settings.codec) {
    return fmt::format("it is {}, not {}", source.codec, name_of(settings.codec));
  }
  if (!lists(to.container.audio, source.codec)) {
    return fmt::format("it is {}, which {} cannot hold", source.codec, to.container.name());
  }
  if (settings.channels && source.channels > *settings.channels) {
    return fmt::format("it has {} channels, which is more than {}", source.channels, *settings.channels);
  }
  if (coding.first_channels != source.channels) {
    return "its channels change midway";
  }
  if (settings.bitrate_kbps && !coding.bitrate_kbps) {
    return "the input does not state its bitrate";
  }
  if (settings.bitrate_kbps && *coding.bitrate_kbps > *settings.bitrate_kbps * bitrate_tolerance) {
    return fmt::format("it has {} kbit/s, which is more than {}", *coding.bitrate_kbps,
                       *settings.bitrate_kbps);
  }
  if (is_lossless(to.container.usual_audio_codec()) && to.job.trim != Trim{}) {
    return "encoding cuts it to the sample, and loses nothing";
  }
  return to.container.is_for_browsers() ? audio_browser_obstacle(to, source) : "";
}

Result<EffectiveAudio> copy_or_encoding_of(const OutputSelection& to, std::uint32_t track) {
  if (to.output.audio.codec == AudioCodec::copy) {
    return copy_of(to, track);
  }
  if (!to.output.audio.copy_if_possible.value_or(false)) {
    return encoding_of(to, track);
  }
  const std::string obstacle = audio_copy_obstacle(to, to.input.audio[track]);
  return (obstacle.empty() ? copy_of(to, track) : encoding_of(to, track)).map([&](EffectiveAudio audio) {
    audio.reason = obstacle.empty() ? "it already meets the output's settings" : obstacle;
    return audio;
  });
}

}  // namespace

Result<> select_audio(const OutputSelection& to) {
  const AudioSettings& audio = to.output.audio;
  const bool takes_none = audio.codec == AudioCodec::none || to.container.is_subtitle_file();
  std::vector<std::uint32_t> tracks(takes_none ? 0 : to.input.audio.size());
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
    const auto settled = copy_or_encoding_of(to, track);
    if (!settled) {
      return fail(settled.error());
    }
    to.effective.audio.push_back(*settled);
  }
  return {};
}

}  // namespace tidepool::pipeline
