#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include <tidepool/pipeline/devices.h>
#include <tidepool/pipeline/run.h>

#include "service/wire/presets.h"
#include "service/wire/reader.h"
#include "service/wire/times.h"

/// The JSON forms of the library's types, as api/openapi.yaml describes them. What users write (a job) is
/// read strictly; what Tidepool wrote itself is read leniently, so that fields can be added.
namespace tidepool::wire {

// job_forms.cpp
[[nodiscard]] json::value to_json(const VideoSettings& video);
[[nodiscard]] json::value to_json(const AudioSettings& audio);
[[nodiscard]] json::value to_json(const Output& output);
[[nodiscard]] json::value to_json(const Job& job);
/// A list, in the order of the names.
[[nodiscard]] json::value to_json(const Presets& presets);
void read(const Node& node, VideoSettings& into);
/// These two put what the node gives over what `into` has, and drop the settings that it rules out.
void read(const Node& node, AudioSettings& into);
void read(const Node& node, Output& into, const Presets& presets = {});
void read(const Node& node, Trim& into);
/// An output that names a preset gets its settings, and the name is not kept.
/// `others` are further members that the caller reads.
void read(const Node& node, Job& into, const Presets& presets = {},
          std::span<const std::string_view> others = {});
void read(const Node& node, Preset& into);

// plan_forms.cpp
[[nodiscard]] json::value to_json(const VideoTrack& video);
[[nodiscard]] json::value to_json(const AudioTrack& audio);
[[nodiscard]] json::value to_json(const SubtitleTrack& subtitles);
[[nodiscard]] json::value to_json(const MediaInfo& media);
[[nodiscard]] json::value to_json(const Adjustment& adjustment);
[[nodiscard]] json::value to_json(const EffectiveAudio& audio);
[[nodiscard]] json::value to_json(const EffectiveOutput& output);
[[nodiscard]] json::value to_json(const Effective& effective);
[[nodiscard]] json::value to_json(const Term& term);
void read(const Node& node, Adjustment& into);
void read(const Node& node, EffectiveAudio& into);
void read(const Node& node, EffectiveOutput& into);
void read(const Node& node, Effective& into);

// budget_forms.cpp
/// One domain's limit, and who holds how much of it.
[[nodiscard]] json::object use_of(const BudgetSnapshot& budget, const Domain& domain);
[[nodiscard]] json::object budget_json(const std::string& name, const StatedLimits& stated,
                                       const BudgetSnapshot& budget);
/// A change of limits. A domain that it leaves out keeps what it has in `into`.
void read(const Node& node, StatedLimits& into);

// device_forms.cpp
[[nodiscard]] json::value to_json(const Device::Decoder& decoder);
[[nodiscard]] json::value to_json(const Device::Encoder& encoder);
[[nodiscard]] json::value to_json(const Device& device);
void read(const Node& node, Device::Decoder& into);
void read(const Node& node, Device::Encoder& into);
void read(const Node& node, Device& into);

// outcome_forms.cpp
[[nodiscard]] json::value to_json(const Warning& warning);
[[nodiscard]] json::value to_json(const Shortfall& shortfall);
[[nodiscard]] json::value to_json(const Error& error);
/// Without `memory`, which a job shows beside its plan, and with the speed and the time left.
[[nodiscard]] json::value to_json(const Progress& progress);
[[nodiscard]] json::value to_json(const Report::File& file);
/// In seconds, to the millisecond.
[[nodiscard]] json::value to_json(std::chrono::nanoseconds duration);
[[nodiscard]] json::value to_json(Time time);
void read(const Node& node, Warning& into);
void read(const Node& node, Shortfall& into);
void read(const Node& node, Error& into);
void read(const Node& node, Progress& into);
void read(const Node& node, Report::File& into);
void read(const Node& node, std::chrono::nanoseconds& into);
void read(const Node& node, Time& into);

[[nodiscard]] inline json::value to_json(std::uint32_t number) { return number; }
[[nodiscard]] inline json::value to_json(Bytes bytes) { return bytes.count(); }
[[nodiscard]] inline json::value to_json(const std::string& text) { return json::string_view{text}; }

/// Null for an empty string.
[[nodiscard]] inline json::value text_or_null(const std::string& text) {
  return text.empty() ? json::value() : to_json(text);
}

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

}  // namespace tidepool::wire
