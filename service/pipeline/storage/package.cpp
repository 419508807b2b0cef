#include "service/pipeline/storage/package.h"

#include <algorithm>
#include <functional>

namespace tidepool::pipeline {

bool FolderHistory::keeps(std::string_view suffix) const {
  const auto found = std::ranges::find(suffixes, suffix);
  return found != suffixes.end() && found - suffixes.begin() < 2;
}

std::vector<std::string> FolderHistory::expiring() const {
  return {suffixes.begin() + (suffixes.empty() ? 0 : 1), suffixes.end()};
}

bool is_folder_suffix(std::string_view text) {
  return text.size() == folder_suffix_digits &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// Players differ on whether they decode a URI's percent-escapes, so the name has nothing that needs one.
std::string segment_folder_name(const std::filesystem::path& manifest, std::string_view suffix) {
  constexpr std::size_t longest_stem = 200;
  const auto is_plain = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '-';
  };
  std::string stem = manifest.stem().string().substr(0, longest_stem);
  std::ranges::replace_if(stem, std::not_fn(is_plain), '_');
  return stem.append("-").append(suffix);
}

}  // namespace tidepool::pipeline
