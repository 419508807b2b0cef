#include "service/pipeline/output/hls_layout.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/pipeline/output/cmaf_layout.h"
#include "service/pipeline/output/dash_layout.h"

namespace tidepool::pipeline::hls {
namespace {

/// The start of the comment, with the version of its format. Later releases must still read it.
constexpr std::string_view history_comment = "\n# Tidepool earlier folders, version 1:";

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
  const std::string current = current_suffix(text, playlist);
  return current.empty() ? FolderHistory{}
                         : history_from(current + line_after(text, history_comment), text, "\n# ");
}

}  // namespace

const PackageFormat package_format{parse_history, is_cmaf_file, ".m3u8", &dash::package_format};

std::string with_history(std::string master, const FolderHistory& history) {
  // `#EXTM3U` must stay the first line.
  const std::size_t place = master.find('\n');
  if (!history.partners.empty()) {
    master.insert(place, fmt::format("\n# {} {}", partners_comment, print_partners(history.partners)));
  }
  if (!history.suffixes.empty()) {
    master.insert(place, fmt::format("{} {}", history_comment, fmt::join(history.suffixes, " ")));
  }
  return master;
}

}  // namespace tidepool::pipeline::hls
