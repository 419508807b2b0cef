#include "service/pipeline/storage/package.h"

#include <algorithm>
#include <charconv>
#include <functional>
#include <sstream>

#include <fmt/format.h>

namespace tidepool::pipeline {
namespace {

bool is_plain_in_url(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9') || letter == '-';
}

std::string unescaped_path(const std::string& text) {
  std::string path;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at]);
    if (byte == '%' && at + 2 < text.size()) {
      std::from_chars(&text[at + 1], &text[at + 3], byte, 16);
      at += 2;
    }
    path += static_cast<char>(byte);
  }
  return path;
}

}  // namespace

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
  std::string stem = manifest.stem().string().substr(0, longest_stem);
  std::ranges::replace_if(stem, std::not_fn(is_plain_in_url), '_');
  return stem.append("-").append(suffix);
}

std::filesystem::path PackageFormat::folder_of(const std::string& manifest_name, const std::string& suffix,
                                               const FolderPartners& partners) const {
  const std::filesystem::path owner =
      uses_partners_folder(suffix, partners) ? partners.at(suffix) : manifest_name;
  return owner.parent_path() / segment_folder_name(owner, suffix);
}

Location beside(const Location& manifest, const std::filesystem::path& relative) {
  const std::string& text = manifest.is_local() ? manifest.text().native() : manifest.object().key;
  std::filesystem::path path = text.substr(0, text.rfind('/') + 1) + relative.native();  // npos wraps to 0.
  if (relative.has_parent_path()) {
    path = path.lexically_normal();
  }
  return Location{manifest.is_local() ? path.native() : ObjectName{manifest.object().bucket, path}.url()};
}

std::string escaped_path(std::string_view path) {
  std::string text;
  for (const char letter : path) {
    const bool stays = is_plain_in_url(letter) || letter == '/' || letter == '.' || letter == '_';
    text += stays ? std::string{letter} : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return text;
}

std::string print_partners(const FolderPartners& partners) {
  std::string text;
  for (const auto& [suffix, path] : partners) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", suffix, escaped_path(path));
  }
  return text;
}

FolderPartners parse_partners(const std::string& text) {
  FolderPartners partners;
  std::istringstream words{text};
  for (std::string word; words >> word;) {
    const std::string suffix = word.substr(0, word.find('='));
    const std::string path = unescaped_path(word.substr(std::min(suffix.size() + 1, word.size())));
    if (is_folder_suffix(suffix) && !path.empty() && !path.starts_with('/') &&
        path.find('\0') == std::string::npos) {
      partners[suffix] = path;
    }
  }
  return partners;
}

}  // namespace tidepool::pipeline
