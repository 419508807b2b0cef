#include <array>

#include "service/wire/conversions.h"

namespace tidepool::wire {
namespace {

// These names are in the order of the enumerators.
constexpr std::array<std::string_view, 8> orientation_names{
    "upright", "rotate_90", "rotate_180", "rotate_270", "mirror", "flip", "transpose", "transverse"};
constexpr std::array kind_names{"floor", "headroom", "overhead"};

}  // namespace

json::value to_json(const VideoTrack& video) {
  return json::object{{"codec", video.codec},
                      {"width", video.width},
                      {"height", video.height},
                      {"pixel_aspect", to_json(video.pixel_aspect)},
                      {"orientation", orientation_names.at(static_cast<std::size_t>(video.orientation))},
                      {"frame_rate", to_json(video.frame_rate)},
                      {"bit_depth", video.bit_depth},
                      {"chroma", video.chroma},
                      {"interlaced", video.interlaced},
                      {"hdr", video.hdr}};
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

void read(const JsonNode& node, VideoTrack& into) {
  const JsonMembers members{node};
  members.required("codec", into.codec);
  members.required("width", into.width);
  members.required("height", into.height);
  members.optional("pixel_aspect", into.pixel_aspect);
  if (const std::optional<JsonNode> orientation = members.find("orientation")) {
    into.orientation = static_cast<Orientation>(read_choice(*orientation, orientation_names));
  }
  members.optional("frame_rate", into.frame_rate);
  members.optional("bit_depth", into.bit_depth);
  members.optional("chroma", into.chroma);
  members.optional("interlaced", into.interlaced);
  members.optional("hdr", into.hdr);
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
