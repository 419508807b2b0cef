#include <set>

#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/spec/validation.h"

namespace tidepool::pipeline {

Result<> validate_audio(const AudioSettings& audio, const Container& container) {
  const auto invalid = [](const std::string& setting, const std::string& why) {
    return fail(errc::invalid_job, why, output_field("audio/" + setting));
  };
  const bool encodes = audio.codec != AudioCodec::copy && audio.codec != AudioCodec::none;
  if (!encodes && (audio.channels || audio.bitrate_kbps)) {
    const char* name = audio.channels ? "channels" : "bitrate_kbps";
    return invalid(name, fmt::format("{} is for audio that is encoded, not for the audio codec {}", name,
                                     name_of(audio.codec)));
  }
  if (audio.codec == AudioCodec::none && audio.tracks && !audio.tracks->empty()) {
    return invalid("tracks", "the audio codec none leaves every track out");
  }
  if (audio.tracks && std::set(audio.tracks->begin(), audio.tracks->end()).size() != audio.tracks->size()) {
    return invalid("tracks", "an audio track is named twice");
  }
  if (audio.channels && (*audio.channels < 1 || *audio.channels > 8)) {
    return invalid("channels", fmt::format("channels must be from 1 to 8, not {}", *audio.channels));
  }
  if (audio.bitrate_kbps && (*audio.bitrate_kbps < 8 || *audio.bitrate_kbps > 2048)) {
    return invalid("bitrate_kbps", fmt::format("the audio's bitrate_kbps must be from 8 to 2048, not {}",
                                               *audio.bitrate_kbps));
  }
  if (encodes && audio.codec != AudioCodec::automatic && !lists(container.audio, name_of(audio.codec))) {
    return fail(errc::unsupported_setting,
                fmt::format("{} cannot hold {}", container.name(), name_of(audio.codec)),
                output_field("audio/codec"));
  }
  return {};
}

}  // namespace tidepool::pipeline
