#include "service/pipeline/output/hls_layout.h"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tidepool::pipeline::hls {
namespace {

/// The start of the comment, with the version of its format. Later releases must still read it.
constexpr std::string_view history_comment = "\n# Tidepool earlier folders, version 1:";
/// The history goes back beyond the previous folder, so that a folder which a killed process or a failing
/// server left behind is removed by a later replacement.
constexpr std::size_t longest_history = 4;

bool take(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

bool take_number(std::string_view& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  text.remove_prefix(digits);
  return digits > 0;
}

bool is_variant_file(std::string_view name) {
  return (take(name, "video") || take(name, "audio") || take(name, "subtitles")) && take_number(name) &&
         (name == ".m3u8" || name == ".vtt" || name == "-init.mp4" ||
          (take(name, "-") && take_number(name) && name == ".m4s"));
}

/// The suffix of the folder that a master playlist refers to, or empty.
std::string current_suffix(const std::string& text, const std::string& playlist) {
  const std::string prefix = '\n' + segment_folder_name(playlist, "");
  const std::size_t line = text.find(prefix);
  if (line == std::string::npos) {
    return {};
  }
  const std::size_t start = line + prefix.size();
  std::string suffix = text.substr(start, folder_suffix_digits);
  return is_folder_suffix(suffix) && text[start + folder_suffix_digits] == '/' ? suffix : "";
}

FolderHistory parse_history(const std::string& text, const std::string& playlist) {
  std::vector suffixes{current_suffix(text, playlist)};
  if (suffixes.front().empty()) {
    return {};
  }
  if (const std::size_t comment = text.find(history_comment); comment != std::string::npos) {
    const std::size_t start = comment + history_comment.size();
    std::istringstream words{text.substr(start, text.find('\n', start) - start)};
    for (std::string word; suffixes.size() < longest_history && words >> word && is_folder_suffix(word);) {
      suffixes.push_back(word);
    }
  }
  return {suffixes};
}

}  // namespace

const PackageFormat package_format{parse_history, is_variant_file, ".m3u8"};

std::string with_history(std::string master, const FolderHistory& history) {
  if (!history.suffixes.empty()) {
    // `#EXTM3U` must stay the first line.
    master.insert(master.find('\n'), fmt::format("{} {}", history_comment, fmt::join(history.suffixes, " ")));
  }
  return master;
}

}  // namespace tidepool::pipeline::hls
