#pragma once

#include <span>
#include <string>
#include <string_view>

#include "api/cli/settings/settings.h"

/// The service's settings, each described once for the file, the environment, the flags and the help.
namespace tidepool::cli {

/// The TOML type that a configuration file may use instead of a string. A list is converted to
/// comma-separated text.
enum class TomlType { text, number, list, boolean };

struct ValueKind {
  /// The value's placeholder in the help.
  std::string_view label;
  TomlType type = TomlType::text;
  /// Null unless the value is one of a few names.
  std::span<const std::string_view> (*choices)() = nullptr;
};

struct SettingValue;

struct Setting {
  std::string_view name;
  ValueKind kind;
  /// The default, as it would be typed; empty if there is none.
  std::string_view default_text;
  std::string_view help;
  /// Parses the value into the settings. It returns nothing on success, or else what the value must be.
  std::string (*read)(const SettingValue& given, ServiceSettings& into);
  /// A secret has no flag. It can also be given in a file, with the setting `NAME_file`.
  bool secret = false;
};

/// One setting's value, from the configuration file, the environment or a flag.
struct SettingValue {
  const Setting* setting = nullptr;
  std::string text;
  /// Where the value came from, as in `ServiceSettings::origins`.
  std::string origin;
  /// The base for a relative path.
  std::filesystem::path folder;
};

[[nodiscard]] std::span<const Setting> all_settings();
/// Null if there is no such setting.
[[nodiscard]] const Setting* find_setting(std::string_view name);
/// `TIDEPOOL_MAX_JOBS` for `max_jobs`.
[[nodiscard]] std::string variable_for(std::string_view name);

[[nodiscard]] ServiceSettings default_settings();
/// Applies all the values from one source over `settings`. It opens no file.
[[nodiscard]] Result<ServiceSettings> overridden(ServiceSettings settings,
                                                 std::span<const SettingValue> source);
/// Applies the settings in the TOML `text` over the defaults. It opens no file: `file` is only named in
/// errors, and is the base for relative paths. An error gives the line, and never quotes a value.
[[nodiscard]] Result<ServiceSettings> parse_config(std::string_view text, const std::filesystem::path& file);

}  // namespace tidepool::cli
