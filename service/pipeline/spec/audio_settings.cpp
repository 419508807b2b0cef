#include <set>

#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/spec/validation.h"

namespace tidepool::pipeline {
namespace {

tl::unexpected<Error> invalid_audio(const std::string& setting, const std::string& why) {
  return fail(errc::invalid_job, why, output_field("audio/" + setting));
}

Result<> validate_track_list(const std::vector<std::uint32_t>& tracks, const Container& container,
                             const char* kind, const char* field) {
  if (std::set(tracks.begin(), tracks.end()).size() != tracks.size()) {
    return fail(errc::invalid_job, fmt::format("the same {} track is named twice", kind),
                output_field(field));
  }
  if (tracks.size() > 1 && container.is_extract()) {
    return fail(
        errc::unsupported_setting,
        fmt::format("{} holds one track; give each {} track an output of its own", container.name(), kind),
        output_field(field));
  }
  return {};
}

Result<> validate_audio_ranges(const AudioSettings& audio) {
  // No comparison with NaN is true.
  const auto is_within = [](double value, double least, double most) {
    return value >= least && value <= most;
  };
  if (audio.channels && !is_within(*audio.channels, 1, 8)) {
    return invalid_audio("channels", fmt::format("channels must be from 1 to 8, not {}", *audio.channels));
  }
  if (audio.bitrate_kbps && !is_within(*audio.bitrate_kbps, 8, 2048)) {
    return invalid_audio(
        "bitrate_kbps",
        fmt::format("the audio's bitrate_kbps must be from 8 to 2048, not {}", *audio.bitrate_kbps));
  }
  if (audio.loudness_lufs && !is_within(*audio.loudness_lufs, -70, -5)) {
    return invalid_audio("loudness_lufs",
                         fmt::format("loudness_lufs must be from -70 to -5, not {:g}", *audio.loudness_lufs));
  }
  if (audio.true_peak_dbtp && !is_within(*audio.true_peak_dbtp, -9, 0)) {
    return invalid_audio("true_peak_dbtp",
                         fmt::format("true_peak_dbtp must be from -9 to 0, not {:g}", *audio.true_peak_dbtp));
  }
  if (audio.true_peak_dbtp && !audio.loudness_lufs) {
    return invalid_audio("true_peak_dbtp", "true_peak_dbtp is the limit for loudness_lufs, which is not set");
  }
  return {};
}

Result<> validate_audio_encoding(const AudioSettings& audio, const Container& container) {
  if (audio.codec != AudioCodec::automatic && !container.holds(audio.codec)) {
    return fail(errc::unsupported_setting,
                fmt::format("{} cannot hold {}", container.name(), name_of(audio.codec)),
                output_field("audio/codec"));
  }
  const AudioCodec codec = audio.codec == AudioCodec::automatic ? container.usual_audio_codec() : audio.codec;
  if (audio.bitrate_kbps && is_lossless(codec)) {
    return invalid_audio("bitrate_kbps",
                         fmt::format("{} is lossless, so it has no bitrate to set", name_of(codec)));
  }
  return {};
}

}  // namespace

Result<> validate_audio(const AudioSettings& audio, const Container& container) {
  const bool encodes = audio.codec != AudioCodec::copy && audio.codec != AudioCodec::none;
  for (const auto& [name, is_set] : {std::pair{"channels", audio.channels.has_value()},
                                     {"bitrate_kbps", audio.bitrate_kbps.has_value()},
                                     {"loudness_lufs", audio.loudness_lufs.has_value()}}) {
    if (is_set && !encodes) {
      return invalid_audio(name, fmt::format("{} is for audio that is encoded, not for the audio codec {}",
                                             name, name_of(audio.codec)));
    }
  }
  if (audio.codec == AudioCodec::none && audio.tracks && !audio.tracks->empty()) {
    return invalid_audio("tracks", "the audio codec none leaves every track out");
  }
  return (audio.tracks ? validate_track_list(*audio.tracks, container, "audio", "audio/tracks") : Result<>{})
      .and_then([&] { return validate_audio_ranges(audio); })
      .and_then([&] { return encodes ? validate_audio_encoding(audio, container) : Result<>{}; });
}

Result<> validate_subtitles(const Output& output, const Container& container) {
  const bool names_tracks = output.subtitle_tracks && !output.subtitle_tracks->empty();
  if (container.is_subtitle_file() && (!output.subtitles || (output.subtitle_tracks && !names_tracks))) {
    return fail(errc::invalid_job,
                fmt::format("{} holds nothing but subtitles, so they cannot be left out", container.name()),
                output_field(output.subtitles ? "subtitle_tracks" : "subtitles"));
  }
  if (!names_tracks) {
    return {};
  }
  if (!output.subtitles) {
    return fail(errc::invalid_job, "subtitles is false, which leaves every track out",
                output_field("subtitle_tracks"));
  }
  if (container.subtitles.empty()) {
    return fail(errc::unsupported_setting, fmt::format("{} cannot hold subtitles", container.name()),
                output_field("subtitle_tracks"));
  }
  return validate_track_list(*output.subtitle_tracks, container, "subtitle", "subtitle_tracks");
}

}  // namespace tidepool::pipeline
