#pragma once

#include <span>
#include <string_view>

namespace tidepool::cli {

/// The name that `word` is most likely a misspelling of, or empty if none is close. Letter case and the
/// difference between dashes and underscores are ignored.
[[nodiscard]] std::string_view nearest_name(std::string_view word, std::span<const std::string_view> names);

}  // namespace tidepool::cli
