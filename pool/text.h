#pragma once

#include <array>
#include <string_view>

namespace tidepool {

/// Removes white space from both ends. That includes the no-break, figure, thin and narrow spaces, which
/// documents and some keyboards put between a number and its unit.
[[nodiscard]] constexpr std::string_view trimmed(std::string_view text) {
  constexpr std::array<std::string_view, 8> spaces{" ",      "\t",     "\r",     "\n",
                                                   "\u00A0", "\u2007", "\u2009", "\u202F"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : spaces) {
      text.remove_prefix(text.starts_with(space) ? space.size() : 0);
      text.remove_suffix(text.ends_with(space) ? space.size() : 0);
    }
  }
  return text;
}

}  // namespace tidepool
