#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/pipeline/spec/video_fields.h"
#include "service/wire/conversions.h"

namespace tidepool::wire {
namespace {

using namespace std::string_view_literals;
using Seconds = std::chrono::duration<double>;

void write_if_set(json::object& into, std::string_view key, const auto& setting) {
  if (setting) {
    into[key] = to_json(*setting);
  }
}

/// Times in a job keep their nanoseconds, because rounding a trim could move it to another frame.
void write_time(json::object& into, std::string_view key,
                const std::optional<std::chrono::nanoseconds>& time) {
  if (time) {
    into[key] = Seconds{*time}.count();
  }
}

void read_time(const JsonMembers& members, std::string_view key,
               std::optional<std::chrono::nanoseconds>& into) {
  const std::optional<JsonNode> node = members.find(key);
  if (!node) {
    return;
  }
  const double seconds = node->value->is_number() ? node->value->to_number<double>() : -1;
  if (seconds >= 0 && seconds <= Seconds{longest_time}.count()) {
    into = std::chrono::round<std::chrono::nanoseconds>(Seconds{seconds});
  } else {
    node->must_be(fmt::format("a number of seconds from 0 to {}", longest_time.count()));
  }
}

/// Writes the fields that an output and a preset share.
void write_settings(json::object& into, const Output& output) {
  into["video"] = to_json(output.video);
  into["audio"] = to_json(output.audio);
  into["subtitles"] = output.subtitles;
  if (!output.renditions.empty()) {
    into["renditions"] = to_json(output.renditions);
  }
  write_time(into, "segment_seconds", output.segment_length);
  write_if_set(into, "images", output.images);
  if (output.metadata != MetadataPolicy::keep) {
    into["metadata"] = to_json(output.metadata);
  }
  write_if_set(into, "subtitle_tracks", output.subtitle_tracks);
}

/// The changes also apply to the renditions in `into`, whose own settings would otherwise override them. The
/// renditions keep their sizes, because size is what tells them apart.
void read_video(const JsonNode& node, Output& into) {
  VideoSettings changes;
  read(node, changes);
  // `overlaid` cannot tell an explicit codec of `auto` from a missing one.
  const bool names_codec = JsonMembers{node}.find("codec").has_value();
  const auto change = [&](VideoSettings& video) {
    if (changes.rate_control == RateControl::cbr) {
      video.max_bitrate_kbps.reset();
    }
    video = overlaid(video, changes);
    video.codec = names_codec ? changes.codec : video.codec;
  };
  const VideoSettings first =
      into.renditions.empty() ? into.video : overlaid(into.video, into.renditions.front());
  change(into.video);
  if (changes.codec == Codec::copy) {
    // Copies of the source would all be the same.
    into.renditions.clear();
    // A preset's watermark must not vanish unnoticed, so it stays for validation to refuse.
    into.video.crop = changes.crop ? changes.crop : first.crop;
    into.video.overlays = changes.overlays ? changes.overlays : first.overlays;
    into.video.burn_subtitles = changes.burn_subtitles ? changes.burn_subtitles : first.burn_subtitles;
  }
  changes.width = changes.height = changes.resolution = std::nullopt;
  std::ranges::for_each(into.renditions, change);
}

void read_settings(const JsonMembers& members, Output& into) {
  if (const std::optional<JsonNode> video = members.find("video")) {
    read_video(*video, into);
  }
  members.optional("audio", into.audio);
  members.optional("subtitles", into.subtitles);
  members.optional("renditions", into.renditions);
  read_time(members, "segment_seconds", into.segment_length);
  members.optional("images", into.images);
  members.optional("metadata", into.metadata);
  members.optional("subtitle_tracks", into.subtitle_tracks);
}

/// The names of the fields that an output and a preset share, and then `own`.
std::vector<std::string_view> setting_names_and(std::initializer_list<std::string_view> own) {
  std::vector names{"video"sv,      "audio"sv,           "subtitles"sv, "subtitle_tracks"sv,
                    "renditions"sv, "segment_seconds"sv, "images"sv,    "metadata"sv};
  names.insert(names.begin(), own);
  return names;
}

void read_preset_name(const JsonNode& node, Output& into, const Presets& presets) {
  std::string name;
  read(node, name);
  if (const auto found = presets.find(name); found != presets.end()) {
    into = found->second.settings;
    return;
  }
  std::vector<std::string_view> names;
  for (const auto& [known, preset] : presets) {
    names.emplace_back(known);
  }
  node.refuse(errc::unknown_preset,
              fmt::format("unknown preset '{}'; the presets are {}", name, fmt::join(names, ", ")));
}

}  // namespace

json::value to_json(const Crop& crop) {
  return json::object{{"left", crop.left}, {"top", crop.top}, {"right", crop.right}, {"bottom", crop.bottom}};
}

json::value to_json(const Overlay& overlay) {
  json::object object{{"image", overlay.image.native()}, {"position", to_json(overlay.position)}};
  write_if_set(object, "width", overlay.width);
  object["margin"] = overlay.margin;
  object["opacity"] = overlay.opacity;
  return object;
}

json::value to_json(const BurnedSubtitles& subtitles) {
  json::object object;
  write_if_set(object, "track", subtitles.track);
  if (!subtitles.file.empty()) {
    object["file"] = subtitles.file.native();
  }
  return object;
}

json::value to_json(const Images& images) {
  json::object object;
  write_time(object, "at_seconds", images.at);
  write_time(object, "every_seconds", images.every);
  write_if_set(object, "columns", images.columns);
  write_if_set(object, "rows", images.rows);
  return object;
}

json::value to_json(const VideoSettings& video) {
  json::object object;
  if (video.codec != Codec::automatic) {
    object["codec"] = to_json(video.codec);
  }
  pipeline::for_each_video_setting(
      [&](const char* name, auto member) { write_if_set(object, name, video.*member); });
  return object;
}

json::value to_json(const AudioSettings& audio) {
  json::object object;
  if (audio.codec != AudioCodec::automatic) {
    object["codec"] = to_json(audio.codec);
  }
  write_if_set(object, "tracks", audio.tracks);
  write_if_set(object, "channels", audio.channels);
  write_if_set(object, "bitrate_kbps", audio.bitrate_kbps);
  write_if_set(object, "copy_if_possible", audio.copy_if_possible);
  write_if_set(object, "loudness_lufs", audio.loudness_lufs);
  write_if_set(object, "true_peak_dbtp", audio.true_peak_dbtp);
  return object;
}

json::value to_json(const Output& output) {
  json::object object{{"path", output.path.native()}};
  write_settings(object, output);
  object["overwrite"] = output.overwrite;
  return object;
}

json::value to_json(const Job& job) {
  json::object object{{"input", job.input.native()}, {"engine", to_json(job.engine)}};
  if (!job.device.empty()) {
    object["device"] = job.device;
  }
  object["priority"] = job.priority;
  object["fit"] = job.fit;
  if (job.trim != Trim{}) {
    json::object& trim = object["trim"].emplace_object();
    write_time(trim, "start_seconds", job.trim.start);
    write_time(trim, "end_seconds", job.trim.end);
  }
  object["allow_truncated"] = job.allow_truncated;
  object["allow_damaged"] = job.allow_damaged;
  object["outputs"] = to_json(job.outputs);
  return object;
}

json::value to_json(const Presets& presets) {
  json::array list;
  for (const auto& [name, preset] : presets) {
    json::object object{{"name", name}, {"description", preset.description}, {"built_in", preset.built_in}};
    write_settings(object, preset.settings);
    list.push_back(std::move(object));
  }
  return list;
}

void read(const JsonNode& node, Crop& into) {
  const JsonMembers members{node};
  members.allow_only(std::array{"left"sv, "top"sv, "right"sv, "bottom"sv});
  members.optional("left", into.left);
  members.optional("top", into.top);
  members.optional("right", into.right);
  members.optional("bottom", into.bottom);
}

void read(const JsonNode& node, Overlay& into) {
  const JsonMembers members{node};
  members.allow_only(std::array{"image"sv, "position"sv, "width"sv, "margin"sv, "opacity"sv});
  members.required("image", into.image);
  members.optional("position", into.position);
  members.optional("width", into.width);
  members.optional("margin", into.margin);
  members.optional("opacity", into.opacity);
}

void read(const JsonNode& node, BurnedSubtitles& into) {
  const JsonMembers members{node};
  members.allow_only(std::array{"track"sv, "file"sv});
  members.optional("track", into.track);
  members.optional("file", into.file);
}

void read(const JsonNode& node, Images& into) {
  const JsonMembers members{node};
  members.allow_only(std::array{"at_seconds"sv, "every_seconds"sv, "columns"sv, "rows"sv});
  read_time(members, "at_seconds", into.at);
  read_time(members, "every_seconds", into.every);
  members.optional("columns", into.columns);
  members.optional("rows", into.rows);
}

void read(const JsonNode& node, VideoSettings& into) {
  std::vector<std::string_view> names{"codec"};
  pipeline::for_each_video_setting([&](const char* name, auto /*member*/) { names.emplace_back(name); });
  const JsonMembers members{node};
  members.allow_only(names);
  members.optional("codec", into.codec);
  pipeline::for_each_video_setting(
      [&](const char* name, auto member) { members.optional(name, into.*member); });
}

void read(const JsonNode& node, AudioSettings& into) {
  const JsonMembers members{node};
  members.allow_only(std::array{"codec"sv, "tracks"sv, "channels"sv, "bitrate_kbps"sv, "copy_if_possible"sv,
                                "loudness_lufs"sv, "true_peak_dbtp"sv});
  const bool encodes = members.find("channels") || members.find("bitrate_kbps") ||
                       members.find("copy_if_possible") || members.find("loudness_lufs");
  if ((into.codec == AudioCodec::copy && encodes) ||
      (into.codec == AudioCodec::none && (encodes || members.find("tracks")))) {
    into.codec = AudioCodec::automatic;
  }
  members.optional("codec", into.codec);
  if (into.codec == AudioCodec::copy || into.codec == AudioCodec::none) {
    into = {.codec = into.codec, .tracks = into.codec == AudioCodec::copy ? into.tracks : std::nullopt};
  }
  members.optional("tracks", into.tracks);
  members.optional("channels", into.channels);
  members.optional("bitrate_kbps", into.bitrate_kbps);
  members.optional("copy_if_possible", into.copy_if_possible);
  members.optional("loudness_lufs", into.loudness_lufs);
  members.optional("true_peak_dbtp", into.true_peak_dbtp);
}

void read(const JsonNode& node, Output& into, const Presets& presets) {
  const JsonMembers members{node};
  members.allow_only(setting_names_and({"path", "preset", "overwrite"}));
  if (const std::optional<JsonNode> name = members.find("preset")) {
    read_preset_name(*name, into, presets);
  }
  members.required("path", into.path);
  read_settings(members, into);
  members.optional("overwrite", into.overwrite);
}

void read(const JsonNode& node, Trim& into) {
  const JsonMembers members{node};
  members.allow_only(std::array{"start_seconds"sv, "end_seconds"sv});
  read_time(members, "start_seconds", into.start);
  read_time(members, "end_seconds", into.end);
}

void read(const JsonNode& node, Job& into, const Presets& presets, std::span<const std::string_view> others) {
  std::vector names{"input"sv, "engine"sv,          "device"sv,        "priority"sv, "fit"sv,
                    "trim"sv,  "allow_truncated"sv, "allow_damaged"sv, "outputs"sv};
  std::ranges::copy(others, std::back_inserter(names));
  const JsonMembers members{node};
  members.allow_only(names);
  members.required("input", into.input);
  members.optional("engine", into.engine);
  members.optional("device", into.device);
  members.optional("priority", into.priority);
  members.optional("fit", into.fit);
  members.optional("trim", into.trim);
  members.optional("allow_truncated", into.allow_truncated);
  members.optional("allow_damaged", into.allow_damaged);
  if (const std::optional<JsonNode> outputs = members.require("outputs")) {
    into.outputs.clear();
    for_each_item(*outputs,
                  [&](const JsonNode& output) { read(output, into.outputs.emplace_back(), presets); });
  }
}

void read(const JsonNode& node, ProbeRequest& into) {
  const JsonMembers members{node};
  members.allow_only(std::array{"input"sv});
  members.required("input", into.input);
}

void read(const JsonNode& node, Preset& into) {
  const JsonMembers members{node};
  members.allow_only(setting_names_and({"description"}));
  members.optional("description", into.description);
  read_settings(members, into.settings);
}

}  // namespace tidepool::wire
