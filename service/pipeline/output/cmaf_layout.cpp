#include "service/pipeline/output/cmaf_layout.h"

#include <algorithm>
#include <sstream>

namespace tidepool::pipeline {
namespace {

/// The history goes back beyond the previous folder, so that a folder which a killed process or a failing
/// server left behind is removed by a later replacement.
constexpr std::size_t longest_history = 4;

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

bool take_number(std::string_view& text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  text.remove_prefix(digits);
  return digits > 0;
}

}  // namespace

bool is_cmaf_file(std::string_view name) {
  return (take_prefix(name, "video") || take_prefix(name, "audio") || take_prefix(name, "subtitles")) &&
         take_number(name) &&
         (name == ".m3u8" || name == ".vtt" || name == "-dash.vtt" || name == "-init.mp4" ||
          (take_prefix(name, "-") && take_number(name) && name == ".m4s"));
}

std::string line_after(const std::string& manifest, std::string_view lead) {
  const std::size_t found = manifest.find(lead);
  const std::size_t start = found + lead.size();
  return found == std::string::npos ? "" : manifest.substr(start, manifest.find('\n', start) - start);
}

FolderHistory history_from(const std::string& words, const std::string& manifest,
                           const std::string& comment_start) {
  FolderHistory history;
  FolderPartners partners =
      parse_partners(line_after(manifest, comment_start + std::string{partners_comment}));
  std::istringstream list{words};
  for (std::string word;
       history.suffixes.size() < longest_history && list >> word && is_folder_suffix(word);) {
    history.suffixes.push_back(word);
    history.partners.insert(partners.extract(word));
  }
  return history;
}

}  // namespace tidepool::pipeline
