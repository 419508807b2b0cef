#pragma once

#include <span>
#include <string_view>

namespace tidepool::cli {

/// The one of `names` that `word` may be a misspelling of; empty if none is near. Letter case, and whether
/// dashes or underscores are used, do not count.
[[nodiscard]] std::string_view nearest_name(std::string_view word, std::span<const std::string_view> names);

}  // namespace tidepool::cli
