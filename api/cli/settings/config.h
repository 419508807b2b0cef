#pragma once

#include <filesystem>
#include <string_view>

#include "api/cli/settings/settings.h"

namespace tidepool::cli {

/// The defaults, under the settings in TOML `text`. It opens no file: `file` is what errors name, and what
/// relative paths are relative to. An error gives the line, and repeats no value.
[[nodiscard]] Result<Settings> parse_config(std::string_view text, const std::filesystem::path& file);

}  // namespace tidepool::cli
