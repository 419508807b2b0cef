#include "api/cli/options/spelling.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace tidepool::cli {
namespace {

int plain(char letter) { return letter == '-' ? '_' : std::tolower(static_cast<unsigned char>(letter)); }

/// The Levenshtein distance.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (plain(letter) == plain(to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest_name(std::string_view word, std::span<const std::string_view> names) {
  constexpr std::size_t longest = 64;
  const auto distance = [&](std::string_view name) { return edit_distance(word.substr(0, longest), name); };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  return nearest != names.end() && distance(*nearest) <= (nearest->size() + 1) / 3 ? *nearest : "";
}

}  // namespace tidepool::cli
