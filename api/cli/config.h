#pragma once

#include "api/cli/options.h"

namespace tidepool::cli {

/// `flags`, with what they leave out taken from a TOML file. Relative paths in the file are relative to it.
[[nodiscard]] Result<ServeOptions> with_config(ServeOptions flags, const std::string& file);

}  // namespace tidepool::cli
