#pragma once

#include <map>
#include <string>
#include <string_view>

#include <tidepool/pipeline/job.h>

namespace tidepool::errc {
inline constexpr ErrorKind unknown_preset{"unknown_preset"};
}  // namespace tidepool::errc

namespace tidepool::wire {

/// A named set of settings that an output can start from and override.
struct Preset {
  std::string description;
  /// The path is empty.
  Output settings;
  bool built_in = false;
};

/// Keyed by name.
using Presets = std::map<std::string, Preset>;

/// The files of configs/presets, which are compiled in.
[[nodiscard]] Presets built_in_presets();

/// Reads and validates the text of a preset file. An error's message gives the position of the mistake.
[[nodiscard]] Result<Preset> parse_preset(std::string_view text);

}  // namespace tidepool::wire
