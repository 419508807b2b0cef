#pragma once

#include <map>
#include <string>
#include <string_view>

#include <tidepool/pipeline/job.h>

namespace tidepool::errc {
inline constexpr ErrorKind unknown_preset{"unknown_preset"};
}  // namespace tidepool::errc

namespace tidepool::wire {

/// Settings that an output takes by name, and puts its own over.
struct Preset {
  std::string description;
  /// It has no path.
  Output settings;
  bool built_in = false;
};

/// By name.
using Presets = std::map<std::string, Preset>;

/// The files of configs/presets, which are compiled in.
[[nodiscard]] Presets built_in_presets();

/// Reads and validates the text of a preset's file. An error's message says where in it the fault is.
[[nodiscard]] Result<Preset> parse_preset(std::string_view text);

/// Fails with `unknown_preset`, and lists the names.
[[nodiscard]] Result<Preset> find_preset(const Presets& presets, const std::string& name);

}  // namespace tidepool::wire
