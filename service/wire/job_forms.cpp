#include <array>

#include "service/wire/forms.h"

namespace tidepool::wire {
namespace {

using namespace std::string_view_literals;

/// Calls `visit(name, member)` for each field but the codec, which is never absent.
template <class Settings, class Visit>
void for_each_setting(Settings& video, Visit visit) {
  visit("width", video.width);
  visit("height", video.height);
  visit("bit_depth", video.bit_depth);
  visit("quality", video.quality);
  visit("bitrate_kbps", video.bitrate_kbps);
  visit("speed", video.speed);
  visit("lookahead", video.lookahead);
  visit("async_depth", video.async_depth);
  visit("b_frames", video.b_frames);
  visit("ref_frames", video.ref_frames);
  visit("keyframe_interval", video.keyframe_interval);
  visit("threads", video.threads);
  visit("rate_control", video.rate_control);
  visit("max_bitrate_kbps", video.max_bitrate_kbps);
  visit("low_power", video.low_power);
}

}  // namespace

json::value to_json(const VideoSettings& video) {
  json::object object{{"codec", to_json(video.codec)}};
  for_each_setting(video, [&]<class T>(const char* name, const std::optional<T>& setting) {
    if (!setting) {
      return;
    }
    if constexpr (std::is_enum_v<T>) {
      object[name] = to_json(*setting);
    } else {
      object[name] = *setting;
    }
  });
  return object;
}

json::value to_json(const Output& output) {
  return json::object{
      {"path", output.path.native()}, {"video", to_json(output.video)}, {"overwrite", output.overwrite}};
}

json::value to_json(const Job& job) {
  json::object object{{"input", job.input.native()}, {"engine", to_json(job.engine)}};
  if (!job.device.empty()) {
    object["device"] = job.device;
  }
  object["priority"] = job.priority;
  object["fit"] = job.fit;
  object["outputs"] = to_json(job.outputs);
  return object;
}

void read(const Node& node, VideoSettings& into) {
  std::vector<std::string_view> names{"codec"};
  for_each_setting(into, [&](const char* name, const auto& /*setting*/) { names.emplace_back(name); });
  const Members members{node};
  members.allow_only(names);
  members.optional("codec", into.codec);
  for_each_setting(into, [&](const char* name, auto& setting) { members.optional(name, setting); });
}

void read(const Node& node, Output& into) {
  const Members members{node};
  members.allow_only(std::array{"path"sv, "video"sv, "overwrite"sv});
  members.required("path", into.path);
  members.optional("video", into.video);
  members.optional("overwrite", into.overwrite);
}

void read(const Node& node, Job& into) {
  const Members members{node};
  members.allow_only(std::array{"input"sv, "engine"sv, "device"sv, "priority"sv, "fit"sv, "outputs"sv});
  members.required("input", into.input);
  members.optional("engine", into.engine);
  members.optional("device", into.device);
  members.optional("priority", into.priority);
  members.optional("fit", into.fit);
  members.required("outputs", into.outputs);
}

}  // namespace tidepool::wire
