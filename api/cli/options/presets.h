#pragma once

#include <optional>
#include <string>

#include "service/wire/presets.h"

namespace tidepool::cli {

/// Adds each NAME.json in `folder` to `presets`, replacing any preset of that name. Fails if any file is
/// invalid.
[[nodiscard]] Result<wire::Presets> presets_from(const std::optional<std::string>& folder,
                                                 wire::Presets presets = wire::built_in_presets());

}  // namespace tidepool::cli
