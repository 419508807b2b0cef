#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "api/cli/output/text.h"
#include "api/cli/settings/setting_table.h"
#include "service/queue/errors.h"
#include "service/wire/text.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;

std::string place(const fs::path& file, std::size_t line) {
  return fmt::format("{}, line {}", file.native(), line);
}

bool is_toml(std::string_view text) {
  try {
    return toml::parse(text).is_table();
  } catch (const toml::parse_error&) {
    return false;
  }
}

/// Describes a syntax error by looking at its line. toml++'s own message is not used, because it quotes the
/// text that it could not read, which may be a secret.
std::string_view cause_of(const toml::source_position& position, std::string_view text) {
  std::size_t start = 0;
  for (std::size_t number = 1; number < position.line; ++number) {
    start = std::min(text.find('\n', start), text.size() - 1) + 1;
  }
  const std::string_view line = text.substr(start, std::min(text.find('\n', start), text.size()) + 1 - start);
  std::string_view rest = line;
  // A column counts characters, not bytes.
  for (std::size_t column = 1; column < position.column && !rest.empty(); ++column) {
    wire::take_character(rest);
  }
  if (const std::string_view advice = wire::lookalike_advice(rest); !advice.empty()) {
    return advice;
  }
  // If the line and the text before it are each valid alone, the line must repeat a name.
  if (is_toml(line) && is_toml(text.substr(0, start))) {
    return "this is given twice";
  }
  if (line.find('\\', line.find('"')) != std::string_view::npos) {
    return "a backslash starts an escape; put the value in single quotes to keep it";
  }
  return R"(this is not valid TOML; a line is name = value, with all but numbers in quotes, as in budget = "2 GB")";
}

std::string unknown_setting(std::string_view key, const toml::node& value) {
  if (value.is_table() || value.is_array_of_tables()) {
    return "the file has no sections or tables; each setting stands alone, as name = value";
  }
  std::vector<std::string_view> names;
  std::ranges::transform(all_settings(), std::back_inserter(names), &Setting::name);
  if (const std::string_view nearest = nearest_name(key, names); !nearest.empty()) {
    return fmt::format("unknown setting '{}'; did you mean {}?", key, nearest);
  }
  return fmt::format("unknown setting '{}'; the settings are {}", key, fmt::join(names, ", "));
}

/// The value as it would be written in a flag, or empty if its TOML type does not suit the setting.
std::optional<std::string> text_of(const toml::node& value, TomlType type) {
  if (type == TomlType::number && value.is_number()) {
    return value.is_integer() ? std::to_string(value.as_integer()->get())
                              : fmt::to_string(value.as_floating_point()->get());
  }
  if (type == TomlType::boolean && value.is_boolean()) {
    return value.as_boolean()->get() ? "true" : "false";
  }
  if (type != TomlType::list || !value.is_array()) {
    return value.value_exact<std::string>();
  }
  std::string text;
  for (const toml::node& item : *value.as_array()) {
    if (!item.is_string()) {
      return std::nullopt;
    }
    text += item.as_string()->get() + ',';
  }
  return text;
}

std::string_view name_of(TomlType type) {
  return type == TomlType::number    ? "a number or a string"
         : type == TomlType::boolean ? "true or false"
         : type == TomlType::list    ? "a list of strings"
                                     : "a string";
}

Result<ServiceSettings> settings_in(const toml::table& table, const fs::path& file) {
  std::vector<std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, value] : table) {
    entries.emplace_back(&key, &value);
  }
  std::ranges::sort(entries, {}, [](const auto& entry) { return entry.first->source().begin.line; });

  std::vector<SettingValue> given;
  for (const auto& [key, value] : entries) {
    const std::string where = place(file, key->source().begin.line);
    const Setting* setting = find_setting(key->str());
    if (setting == nullptr) {
      return fail(errc::invalid_setting, fmt::format("{}: {}", where, unknown_setting(key->str(), *value)));
    }
    const std::string origin = fmt::format("{}: {}", where, setting->name);
    const std::optional<std::string> text = text_of(*value, setting->kind.type);
    if (!text) {
      return fail(errc::invalid_setting, fmt::format("{} must be {}", origin, name_of(setting->kind.type)));
    }
    given.push_back({setting, *text, origin, file.parent_path()});
  }
  return overridden(default_settings(), given);
}

}  // namespace

Result<ServiceSettings> parse_config(std::string_view text, const fs::path& file) {
  text = wire::without_byte_order_mark(text);
  if (const std::size_t at = wire::find_non_text(text); at != std::string_view::npos) {
    const std::size_t line = std::ranges::count(text.substr(0, at), '\n') + 1;
    return fail(errc::invalid_setting, fmt::format("{}: {}", place(file, line), wire::not_utf8_text));
  }
  try {
    return settings_in(toml::parse(text), file);
  } catch (const toml::parse_error& error) {
    return fail(errc::invalid_setting, fmt::format("{}: {}", place(file, error.source().begin.line),
                                                   cause_of(error.source().begin, text)));
  }
}

}  // namespace tidepool::cli
