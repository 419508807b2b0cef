#include <array>

#include "service/wire/conversions.h"

namespace tidepool::wire {
namespace {

// These names are in the order of the enumerators.
constexpr std::array orientation_names{"upright", "rotate_90", "rotate_180", "rotate_270",
                                       "mirror",  "flip",      "transpose",  "transverse"};
constexpr std::array kind_names{"floor", "headroom", "overhead"};

json::value fraction_json(const Fraction& fraction) {
  return json::object{{"numerator", fraction.numerator}, {"denominator", fraction.denominator}};
}

}  // namespace

json::value to_json(const VideoTrack& video) {
  return json::object{{"codec", video.codec},
                      {"width", video.width},
                      {"height", video.height},
                      {"pixel_aspect", fraction_json(video.pixel_aspect)},
                      {"orientation", orientation_names.at(static_cast<std::size_t>(video.orientation))},
                      {"frame_rate", video.frame_rate ? fraction_json(*video.frame_rate) : json::value()},
                      {"bit_depth", video.bit_depth},
                      {"chroma", video.chroma},
                      {"interlaced", video.interlaced},
                      {"hdr", video.hdr}};
}

json::value to_json(const AudioTrack& audio) {
  return json::object{{"codec", audio.codec},
                      {"channels", audio.channels},
                      {"sample_rate", audio.sample_rate},
                      {"language", text_or_null(audio.language)}};
}

json::value to_json(const SubtitleTrack& subtitles) {
  return json::object{
      {"codec", subtitles.codec}, {"language", text_or_null(subtitles.language)}, {"text", subtitles.text}};
}

json::value to_json(const MediaInfo& media) {
  return json::object{{"format", media.format},
                      {"size_bytes", media.size.count()},
                      {"duration_seconds", to_json(media.duration)},
                      {"video", to_json(media.video)},
                      {"audio", to_json(media.audio)},
                      {"subtitles", to_json(media.subtitles)},
                      {"other_tracks", to_json(media.other_tracks)}};
}

json::value to_json(const Effective& effective) {
  return json::object{
      {"engine", to_json(effective.engine)},          {"reason", effective.reason},
      {"device", text_or_null(effective.device)},     {"decoder", text_or_null(effective.decoder)},
      {"encoder", text_or_null(effective.encoder)},   {"outputs", to_json(effective.outputs)},
      {"adjustments", to_json(effective.adjustments)}};
}

json::value to_json(const Term& term) {
  return json::object{{"kind", kind_names.at(static_cast<std::size_t>(term.kind))},
                      {"domain", term.domain.name()},
                      {"stage", term.stage},
                      {"reason", term.reason},
                      {"frames", term.frames},
                      {"bytes", term.bytes.count()}};
}

void read(const JsonNode& node, Effective& into) {
  const JsonMembers members{node};
  members.required("engine", into.engine);
  members.optional("reason", into.reason);
  members.optional("device", into.device);
  members.optional("decoder", into.decoder);
  members.optional("encoder", into.encoder);
  members.optional("adjustments", into.adjustments);
  members.optional("outputs", into.outputs);
}

}  // namespace tidepool::wire
