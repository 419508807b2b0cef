#pragma once

#include <span>
#include <string>
#include <string_view>

#include "api/cli/settings/settings.h"

/// The service's settings, each described once for the file, the environment, the flags and the help.
namespace tidepool::cli {

/// What a configuration file may have in the place of a string. A list's text has commas between its items.
enum class Form { text, number, list };

struct Kind {
  /// Stands for the value in the help.
  std::string_view label;
  Form form = Form::text;
  /// Null unless the value is one of a few names.
  std::span<const std::string_view> (*choices)() = nullptr;
};

struct Given;

struct Setting {
  std::string_view name;
  Kind kind;
  /// The default, as it would be typed; empty if there is none.
  std::string_view preset;
  std::string_view help;
  /// Returns what the value must be if it is wrong, and else nothing.
  std::string (*read)(const Given& given, Settings& into);
  /// It has no flag, and `NAME_file` is the other way to give it.
  bool secret = false;
};

/// One value from one source.
struct Given {
  const Setting* setting = nullptr;
  std::string text;
  /// As in `Settings::origins`.
  std::string origin;
  /// What a relative path is relative to.
  std::filesystem::path folder;
};

[[nodiscard]] std::span<const Setting> all_settings();
/// Null if there is none.
[[nodiscard]] const Setting* find_setting(std::string_view name);
/// `TIDEPOOL_MAX_JOBS` for `max_jobs`.
[[nodiscard]] std::string variable_for(std::string_view name);

[[nodiscard]] Settings default_settings();
/// `settings` under all the values of one source. It opens no file.
[[nodiscard]] Result<Settings> overridden(Settings settings, std::span<const Given> source);

}  // namespace tidepool::cli
