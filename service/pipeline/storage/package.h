#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pool/bytes.h>

#include "pool/unique_fd.h"
#include "service/pipeline/spec/location.h"

// A package is a manifest and, beside it, a folder of segments whose name gets a new suffix in each run.
// Committing the manifest therefore publishes or replaces the whole package, and no cache can mix the
// segments of two runs.
//
// Two manifests of different formats may share a folder. They are then partners: the folder lies beside one
// of them, the other refers to it, and whichever is the last to let go of the folder removes it.
namespace tidepool::pipeline {

/// Bytes to be stored: a text, or else a range of a file that must outlive this.
struct Content {
  std::string text;
  const UniqueFd* file = nullptr;
  Bytes offset;
  Bytes length;

  [[nodiscard]] Bytes size() const { return file != nullptr ? length : Bytes{text.size()}; }
};

inline constexpr const char* unknown_content_type = "application/octet-stream";

struct PackageFile {
  std::string name;
  Content content;
  const char* content_type = unknown_content_type;
};

/// For each shared folder, by its suffix: the path of the other manifest, from this manifest's folder.
using FolderPartners = std::map<std::string, std::string>;

struct PackageContents {
  std::string folder_suffix;
  /// The earlier folders to remove once the package is published.
  std::vector<std::string> expired_suffixes;
  /// Playlists come last.
  std::vector<PackageFile> files;
  /// For this run's folder and the expired ones.
  FolderPartners partners;
};

/// The segment folders that the manifests of one name have had. Viewers may still be playing from the
/// previous folder, so it stays until the next replacement. Each manifest records this list, so the commit
/// that replaces a manifest updates the list too.
struct FolderHistory {
  /// The current folder's comes first.
  std::vector<std::string> suffixes;
  FolderPartners partners;

  /// Whether the suffix is that of the current folder or of the previous one.
  [[nodiscard]] bool keeps(std::string_view suffix) const;
  /// The suffixes of the folders to remove once the manifest has been replaced.
  [[nodiscard]] std::vector<std::string> expiring() const;
};

/// What storage must know about a kind of package in order to remove its old folders.
struct PackageFormat {
  /// Reads the start of a manifest. The history is empty unless Tidepool wrote the manifest under this name.
  FolderHistory (*history_in)(const std::string& text, const std::string& manifest_name);
  /// Whether this format writes files with such a name. Other files in a folder are never removed.
  bool (*writes_file)(std::string_view name);
  /// Files with this extension refer to the others, so they are uploaded last and deleted first.
  std::string_view playlist_extension;
  /// The format that this one can share a folder with, or null.
  const PackageFormat* partner = nullptr;
  /// Whether a shared folder lies beside the partner, and has the partner's name.
  bool shares_partners_segments = false;

  /// Whether the folder with this suffix belongs to the partner.
  [[nodiscard]] bool uses_partners_folder(const std::string& suffix, const FolderPartners& partners) const {
    return shares_partners_segments && partners.contains(suffix);
  }
  /// The path of one of a manifest's folders, from the folder that the manifest is in.
  [[nodiscard]] std::filesystem::path folder_of(const std::string& manifest_name, const std::string& suffix,
                                                const FolderPartners& partners) const;
};

/// `PackageFormat::history_in` needs no more than this much of a manifest.
inline constexpr Bytes manifest_start_bytes = kib(64);

inline constexpr std::size_t folder_suffix_digits = 8;

[[nodiscard]] bool is_folder_suffix(std::string_view text);
[[nodiscard]] std::string segment_folder_name(const std::filesystem::path& manifest, std::string_view suffix);

/// Resolves a relative path against a manifest's location by their text alone, as a player resolves a URL.
[[nodiscard]] Location beside(const Location& manifest, const std::filesystem::path& relative);
/// A path as a relative URL. The result has no space, and nothing that XML would have to escape.
[[nodiscard]] std::string escaped_path(std::string_view path);

/// One word, `SUFFIX=PATH`, for each entry. Manifests and receipts store it.
[[nodiscard]] std::string print_partners(const FolderPartners& partners);
/// Leaves out the words that `print_partners` cannot have made.
[[nodiscard]] FolderPartners parse_partners(const std::string& text);

}  // namespace tidepool::pipeline
