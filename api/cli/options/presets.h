#pragma once

#include <optional>
#include <string>

#include "service/wire/presets.h"

namespace tidepool::cli {

/// `presets`, and each NAME.json in `folder`, which replaces one of that name. One broken file fails them
/// all.
[[nodiscard]] Result<wire::Presets> presets_from(const std::optional<std::string>& folder,
                                                 wire::Presets presets = wire::built_in_presets());

}  // namespace tidepool::cli
