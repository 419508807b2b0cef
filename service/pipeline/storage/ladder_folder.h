#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "pool/unique_fd.h"

// The folder beside a master playlist that has its segments. Its name is the playlist's and a suffix, which
// is new each time.
namespace tidepool::pipeline::hls {

[[nodiscard]] bool is_suffix(std::string_view text);
[[nodiscard]] std::string folder_name(const std::filesystem::path& playlist, std::string_view suffix);

/// The folders that the master playlist of one name has had. Viewers may still be playing from the previous
/// folder, so it stays until the next replacement. A playlist that replaces another therefore lists the
/// earlier suffixes in a comment, and the one rename that publishes it updates that list too.
class FolderHistory {
 public:
  FolderHistory() = default;
  /// From the start of the playlist's text. It is empty unless Tidepool wrote the playlist under this name.
  FolderHistory(const std::string& text, const std::string& playlist);
  [[nodiscard]] static FolderHistory of_file(const UniqueFd& parent, const std::string& playlist);

  /// Whether the suffix is that of the current folder or of the previous one.
  [[nodiscard]] bool keeps(std::string_view suffix) const;

  /// `master` is the text of a playlist that is to replace this one. This adds the comment to it.
  [[nodiscard]] std::string recorded_in(std::string master) const;
  /// The suffixes of the folders to remove once that playlist is published.
  [[nodiscard]] std::vector<std::string> expiring() const;

 private:
  /// The current one first.
  std::vector<std::string> suffixes_;
};

[[nodiscard]] bool is_of_rendition(std::string_view name);
/// Leaves the folder if anyone has put other files in it.
void remove_renditions(const UniqueFd& parent, const std::string& folder);

}  // namespace tidepool::pipeline::hls
