#include "service/wire/presets.h"

#include <fmt/format.h>

#include "service/wire/conversions.h"
#include "service/wire/preset_files.h"

namespace tidepool::wire {
namespace {

/// Validates the settings as an output in the most permissive container. An error's field is relative to the
/// preset.
Result<> validate_settings(Output settings) {
  settings.path = settings.renditions.empty() && !settings.segment_length ? "out.mkv" : "out.m3u8";
  return validate(Job{.input = "in", .outputs = {std::move(settings)}}).map_error([](Error error) {
    error.field.erase(0, std::string_view{"/outputs/0"}.size());
    return error;
  });
}

}  // namespace

Presets built_in_presets() {
  Presets presets;
  for (const PresetFile& file : preset_files) {
    // A test checks that these files are valid.
    Preset preset = parse_as<Preset>(file.text).value();
    preset.built_in = true;
    presets.emplace(file.name, std::move(preset));
  }
  return presets;
}

Result<Preset> parse_preset(std::string_view text) {
  return parse_as<Preset>(text)
      .and_then(
          [](const Preset& preset) { return validate_settings(preset.settings).map([&] { return preset; }); })
      .map_error([](Error error) {
        if (!error.message.starts_with(error.field)) {
          error.message = fmt::format("at {}: {}", error.field, error.message);
        }
        return error;
      });
}

}  // namespace tidepool::wire
