#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "service/wire/fields.h"
#include "service/wire/presets.h"
#include "service/wire/reader.h"
#include "service/wire/times.h"

/// Converts the library's types to and from the JSON that api/openapi.yaml describes. Documents that users
/// write, such as a job, are read strictly. Documents that Tidepool wrote are read leniently, so that fields
/// can be added later.
namespace tidepool::wire {

/// The body of `POST /v1/probes`.
struct ProbeRequest {
  std::filesystem::path input;
};

// job_json.cpp
[[nodiscard]] json::value to_json(const Crop& crop);
[[nodiscard]] json::value to_json(const Overlay& overlay);
[[nodiscard]] json::value to_json(const BurnedSubtitles& subtitles);
[[nodiscard]] json::value to_json(const Images& images);
[[nodiscard]] json::value to_json(const VideoSettings& video);
[[nodiscard]] json::value to_json(const AudioSettings& audio);
[[nodiscard]] json::value to_json(const Output& output);
[[nodiscard]] json::value to_json(const Job& job);
/// An array, sorted by name.
[[nodiscard]] json::value to_json(const Presets& presets);
void read(const JsonNode& node, Crop& into);
void read(const JsonNode& node, Overlay& into);
void read(const JsonNode& node, BurnedSubtitles& into);
void read(const JsonNode& node, Images& into);
void read(const JsonNode& node, VideoSettings& into);
/// These two apply the node's settings over those in `into`, and drop any that the new ones rule out.
void read(const JsonNode& node, AudioSettings& into);
void read(const JsonNode& node, Output& into, const Presets& presets = {});
void read(const JsonNode& node, Trim& into);
/// An output that names a preset gets the preset's settings, and the name is not kept. `others` lists further
/// members to allow, which the caller reads itself.
void read(const JsonNode& node, Job& into, const Presets& presets = {},
          std::span<const std::string_view> others = {});
void read(const JsonNode& node, Preset& into);
void read(const JsonNode& node, ProbeRequest& into);

// plan_json.cpp
[[nodiscard]] json::value to_json(const VideoTrack& video);
[[nodiscard]] json::value to_json(const Effective& effective);
[[nodiscard]] json::value to_json(const Term& term);
void read(const JsonNode& node, VideoTrack& into);
void read(const JsonNode& node, Effective& into);

// budget_json.cpp
/// One domain's limit, and who holds how much of it.
[[nodiscard]] json::object domain_budget_json(const BudgetSnapshot& budget, const Domain& domain);
[[nodiscard]] json::object budget_json(const std::string& name, const StatedLimits& stated,
                                       const BudgetSnapshot& budget);
/// Reads a change of limits. A domain that is not mentioned keeps its value in `into`.
void read(const JsonNode& node, StatedLimits& into);

// outcome_json.cpp
[[nodiscard]] json::value to_json(const Error& error);
/// Adds the speed and the time left. `memory` is left out, because a job shows it beside its plan.
[[nodiscard]] json::value to_json(const Progress& progress);
/// In seconds, to the millisecond.
[[nodiscard]] json::value to_json(std::chrono::nanoseconds duration);
[[nodiscard]] json::value to_json(Time time);
void read(const JsonNode& node, Error& into);
void read(const JsonNode& node, Progress& into);
void read(const JsonNode& node, std::chrono::nanoseconds& into);
void read(const JsonNode& node, Time& into);

[[nodiscard]] inline json::value to_json(Bytes bytes) { return bytes.count(); }
[[nodiscard]] inline json::value to_json(const std::string& text) { return json::string_view{text}; }

/// Null for an empty string.
[[nodiscard]] inline json::value text_or_null(const std::string& text) {
  return text.empty() ? json::value() : to_json(text);
}

template <class Number>
  requires std::is_arithmetic_v<Number>
[[nodiscard]] json::value to_json(Number number) {
  return number;
}

template <HasFields T>
[[nodiscard]] json::value to_json(const T& value);

template <class Enum>
  requires std::is_enum_v<Enum>
[[nodiscard]] json::value to_json(Enum value) {
  return json::string_view{name_of(value)};
}

template <class T>
[[nodiscard]] json::value to_json(const std::optional<T>& value) {
  return value ? to_json(*value) : json::value();
}

template <class T>
[[nodiscard]] json::value to_json(const std::vector<T>& items) {
  json::array array;
  for (const T& item : items) {
    array.push_back(to_json(item));
  }
  return array;
}

/// The counterpart of `JsonMembers`, for writing what `fields` lists.
struct JsonWriter {
  json::object object;

  void required(std::string_view key, const auto& value) { object[key] = to_json(value); }
  void optional(std::string_view key, const auto& value) { object[key] = to_json(value); }
  void optional(std::string_view key, const std::string& text) { object[key] = text_or_null(text); }
};

template <HasFields T>
json::value to_json(const T& value) {
  JsonWriter writer;
  fields(writer, value);
  return std::move(writer.object);
}

}  // namespace tidepool::wire
