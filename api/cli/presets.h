#pragma once

#include <optional>
#include <string>

#include "service/wire/presets.h"

namespace tidepool::cli {

/// The built-in presets, and each NAME.json in `folder`, which replaces a built-in one of that name. One
/// broken file fails them all.
[[nodiscard]] Result<wire::Presets> presets_from(const std::optional<std::string>& folder);

/// A line for each, with its name and description.
[[nodiscard]] std::string preset_table(const wire::Presets& presets);

}  // namespace tidepool::cli
