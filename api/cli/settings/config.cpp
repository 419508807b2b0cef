#include "api/cli/settings/config.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "api/cli/options/spelling.h"
#include "api/cli/settings/setting_table.h"
#include "service/queue/errors.h"
#include "service/wire/text.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;

std::string place(const fs::path& file, std::size_t line) {
  return fmt::format("{}, line {}", file.native(), line);
}

/// What is left of `text` from a position, whose column counts characters.
std::string_view rest_from(std::string_view text, const toml::source_position& position) {
  for (toml::source_position at{1, 1}; at < position && !text.empty();) {
    at = text.front() == '\n' ? toml::source_position{at.line + 1, 1}
                              : toml::source_position{at.line, at.column + 1};
    do {
      text.remove_prefix(1);
    } while (!text.empty() && (text.front() & 0xC0) == 0x80);
  }
  return text;
}

/// toml++ quotes what it could not read, which may be a secret, so only its own words are kept.
std::string cause_of(const toml::parse_error& error, std::string_view text) {
  if (const std::string_view advice = wire::lookalike_at(rest_from(text, error.source().begin));
      !advice.empty()) {
    return std::string{advice};
  }
  const std::string_view description = error.description();
  const auto says = [&](std::string_view words) { return description.find(words) != std::string_view::npos; };
  if (says("cannot redefine")) {
    return "this is given twice";
  }
  if (says("utf-8")) {
    return "the text is not UTF-8";
  }
  if (says("escape sequence")) {
    return "a backslash starts an escape; put the value in single quotes to keep it";
  }
  const std::string_view subject = description.substr(0, description.find_first_of(":'"));
  return fmt::format(R"({}; a line is name = value, with all but numbers in quotes, as in budget = "2 GB")",
                     subject);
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

/// The value as a flag would have it; empty if its type does not suit the setting.
std::optional<std::string> text_of(const toml::node& value, Form form) {
  if (form == Form::number && value.is_number()) {
    return value.is_integer() ? std::to_string(value.as_integer()->get())
                              : fmt::to_string(value.as_floating_point()->get());
  }
  if (form != Form::list || !value.is_array()) {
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

std::string_view name_of(Form form) {
  return form == Form::number ? "a number or a string"
         : form == Form::list ? "a list of strings"
                              : "a string";
}

Result<Settings> settings_in(const toml::table& table, const fs::path& file) {
  std::vector<std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, value] : table) {
    entries.emplace_back(&key, &value);
  }
  std::ranges::sort(entries, {}, [](const auto& entry) { return entry.first->source().begin.line; });

  std::vector<Given> given;
  for (const auto& [key, value] : entries) {
    const std::string where = place(file, key->source().begin.line);
    const Setting* setting = find_setting(key->str());
    if (setting == nullptr) {
      return fail(errc::invalid_setting, fmt::format("{}: {}", where, unknown_setting(key->str(), *value)));
    }
    const std::string origin = fmt::format("{}: {}", where, setting->name);
    const std::optional<std::string> text = text_of(*value, setting->kind.form);
    if (!text) {
      return fail(errc::invalid_setting, fmt::format("{} must be {}", origin, name_of(setting->kind.form)));
    }
    given.push_back({setting, *text, origin, file.parent_path()});
  }
  return overridden(default_settings(), given);
}

}  // namespace

Result<Settings> parse_config(std::string_view text, const fs::path& file) {
  if (wire::is_utf16(text)) {
    return fail(errc::invalid_setting, fmt::format("{} is in UTF-16; save it as UTF-8", file.native()));
  }
  text = wire::without_byte_order_mark(text);
  try {
    return settings_in(toml::parse(text), file);
  } catch (const toml::parse_error& error) {
    return fail(errc::invalid_setting,
                fmt::format("{}: {}", place(file, error.source().begin.line), cause_of(error, text)));
  }
}

}  // namespace tidepool::cli
