#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "pool/unique_fd.h"

// The folder beside a master playlist that has its segments. Its name is the playlist's and a suffix, which
// is new each time.
namespace tidepool::pipeline::hls {

[[nodiscard]] bool is_suffix(std::string_view text);
[[nodiscard]] std::string folder_name(const std::filesystem::path& playlist, std::string_view suffix);

/// That of the folder which the playlist of this name refers to. Empty unless it is one that Tidepool wrote.
[[nodiscard]] std::string suffix_in_use(const UniqueFd& parent, const std::string& playlist);
/// The same from the start of its text.
[[nodiscard]] std::string suffix_in(const std::string& text, const std::string& playlist);

[[nodiscard]] bool is_of_rendition(std::string_view name);
/// Leaves the folder if anyone has put other files in it.
void remove_renditions(const UniqueFd& parent, const std::string& folder);

}  // namespace tidepool::pipeline::hls
