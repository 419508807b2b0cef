#pragma once

#include <filesystem>
#include <string_view>

#include "api/cli/settings/settings.h"

namespace tidepool::cli {

/// Applies the settings in the TOML `text` over the defaults. It opens no file: `file` is only named in
/// errors, and is the base for relative paths. An error gives the line, and never quotes a value.
[[nodiscard]] Result<ServiceSettings> parse_config(std::string_view text, const std::filesystem::path& file);

}  // namespace tidepool::cli
