#include "api/cli/config.h"

#include <filesystem>

#include <fmt/core.h>
#include <toml++/toml.h>

#include "service/jobs/errors.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;

/// Returns what is wrong with the setting, or nothing.
std::string take(std::string_view key, const toml::node& value, const fs::path& folder, ServeOptions& into) {
  const auto set = [](auto& option, auto setting) {
    if (!option) {
      option = std::move(setting);
    }
    return std::string{};
  };
  const std::optional<std::string> text = value.value_exact<std::string>();
  const std::optional<std::int64_t> number = value.value_exact<std::int64_t>();

  if (key == "max_jobs") {
    return number && *number >= 1 && *number <= std::int64_t{most_jobs}
               ? set(into.max_jobs, static_cast<std::size_t>(*number))
               : fmt::format("max_jobs must be a whole number from 1 to {}", most_jobs);
  }
  if (key == "budget" || key == "device_budget") {
    const std::string size = number ? std::to_string(*number) : text.value_or("");
    return size == "auto" || parse_bytes(size)
               ? set(key == "budget" ? into.budget.host : into.budget.device, size)
               : fmt::format(R"({} must be a size such as "512MiB" or "2G", or "auto")", key);
  }
  if (key != "listen" && key != "media_root" && key != "state_dir" && key != "store" &&
      key != "presets_dir" && key != "budget_name") {
    return fmt::format(
        "unknown setting '{}'; the settings are listen, media_root, state_dir, store, presets_dir, "
        "max_jobs, budget, device_budget and budget_name",
        key);
  }
  if (!text || text->empty()) {
    return fmt::format("{} must be a string that is not empty", key);
  }
  if (key == "listen" || key == "budget_name") {
    return set(key == "listen" ? into.listen : into.budget.name, *text);
  }
  if (key == "store") {
    const bool is_file = text->starts_with(sqlite_scheme) && *text != sqlite_scheme;
    return set(into.store, is_file ? fmt::format("{}{}", sqlite_scheme,
                                                 (folder / text->substr(sqlite_scheme.size())).native())
                                   : *text);
  }
  if (key == "presets_dir") {
    return set(into.presets_dir, (folder / *text).native());
  }
  return set(key == "media_root" ? into.media_root : into.state_dir, (folder / *text).native());
}

}  // namespace

Result<ServeOptions> with_config(ServeOptions flags, const std::string& file) {
  const auto refuse = [&](const toml::source_region& where, std::string_view cause) {
    return fail(errc::invalid_setting, fmt::format("{}, line {}: {}", file, where.begin.line, cause));
  };
  return read_settings_file(file).and_then([&](const std::string& text) -> Result<ServeOptions> {
    if (text.find('\0') != std::string::npos) {
      return fail(errc::invalid_setting, fmt::format("{} is not UTF-8 text; is it UTF-16?", file));
    }
    try {
      for (const toml::table table = toml::parse(text); const auto& [key, value] : table) {
        if (const std::string fault = take(key.str(), value, fs::path{file}.parent_path(), flags);
            !fault.empty()) {
          return refuse(key.source(), fault);
        }
      }
    } catch (const toml::parse_error& error) {
      return refuse(error.source(), error.description());
    }
    return std::move(flags);
  });
}

}  // namespace tidepool::cli
