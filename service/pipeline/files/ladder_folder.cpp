#include "service/pipeline/files/ladder_folder.h"

#include <algorithm>

#include <fcntl.h>
#include <tidepool/pool/bytes.h>

#include "service/pipeline/files/folder.h"

namespace tidepool::pipeline::hls {
namespace {

constexpr std::size_t suffix_digits = 8;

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

std::string suffix_in_use(const UniqueFd& parent, const std::string& playlist) {
  const UniqueFd file{
      ::openat(parent.get(), playlist.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  std::string text(kib(64).count(), '\0');
  text.resize(
      static_cast<std::size_t>(std::max<ssize_t>(::pread(file.get(), text.data(), text.size(), 0), 0)));
  return suffix_in(text, playlist);
}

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

void remove_renditions(const UniqueFd& parent, const std::string& folder) {
  remove_folder(parent, folder, is_of_rendition);
}

}  // namespace tidepool::pipeline::hls
