#include "service/pipeline/storage/ladder_folder.h"

#include <algorithm>
#include <sstream>

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <tidepool/pool/bytes.h>

#include "service/pipeline/storage/folder.h"

namespace tidepool::pipeline::hls {
namespace {

constexpr std::size_t suffix_digits = 8;
/// The start of the comment, with the version of its format. It is stored, so later versions must still read
/// it.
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

/// The suffix of the folder that a master playlist's text refers to, or empty.
std::string suffix_in(const std::string& text, const std::string& playlist) {
  const std::string prefix = '\n' + folder_name(playlist, "");
  const std::size_t line = text.find(prefix);
  if (line == std::string::npos) {
    return {};
  }
  const std::size_t start = line + prefix.size();
  std::string suffix = text.substr(start, suffix_digits);
  return is_suffix(suffix) && text[start + suffix_digits] == '/' ? suffix : "";
}

}  // namespace

bool is_of_rendition(std::string_view name) {
  return (take(name, "video") || take(name, "audio") || take(name, "subtitles")) && take_number(name) &&
         (name == ".m3u8" || name == ".vtt" || name == "-init.mp4" ||
          (take(name, "-") && take_number(name) && name == ".m4s"));
}

bool is_suffix(std::string_view text) {
  return text.size() == suffix_digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

/// Players differ on whether they undo the escapes in a URI, so the name has no letter that needs one.
std::string folder_name(const std::filesystem::path& playlist, std::string_view suffix) {
  constexpr std::size_t longest_stem = 200;
  const auto is_plain = [](char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '-';
  };
  std::string stem = playlist.stem().string().substr(0, longest_stem);
  std::ranges::replace_if(stem, std::not_fn(is_plain), '_');
  return stem.append("-").append(suffix);
}

FolderHistory::FolderHistory(const std::string& text, const std::string& playlist) {
  std::string current = suffix_in(text, playlist);
  if (current.empty()) {
    return;
  }
  suffixes_.push_back(std::move(current));
  if (const std::size_t comment = text.find(history_comment); comment != std::string::npos) {
    const std::size_t start = comment + history_comment.size();
    std::istringstream words{text.substr(start, text.find('\n', start) - start)};
    for (std::string word; suffixes_.size() < longest_history && words >> word && is_suffix(word);) {
      suffixes_.push_back(word);
    }
  }
}

FolderHistory FolderHistory::of_file(const UniqueFd& parent, const std::string& playlist) {
  const UniqueFd file{
      ::openat(parent.get(), playlist.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  std::string text(kib(64).count(), '\0');
  text.resize(
      static_cast<std::size_t>(std::max<ssize_t>(::pread(file.get(), text.data(), text.size(), 0), 0)));
  return {text, playlist};
}

bool FolderHistory::keeps(std::string_view suffix) const {
  const auto found = std::ranges::find(suffixes_, suffix);
  return found != suffixes_.end() && found - suffixes_.begin() < 2;
}

std::string FolderHistory::recorded_in(std::string master) const {
  if (!suffixes_.empty()) {
    // `#EXTM3U` must stay the first line.
    master.insert(master.find('\n'), fmt::format("{} {}", history_comment, fmt::join(suffixes_, " ")));
  }
  return master;
}

std::vector<std::string> FolderHistory::expiring() const {
  return {suffixes_.begin() + (suffixes_.empty() ? 0 : 1), suffixes_.end()};
}

void remove_renditions(const UniqueFd& parent, const std::string& folder) {
  remove_folder(parent, folder, is_of_rendition);
}

}  // namespace tidepool::pipeline::hls
