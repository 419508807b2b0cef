#pragma once

#include "service/pipeline/storage/package.h"

// Which files an HLS package has, and how its master playlist records the earlier segment folders.
namespace tidepool::pipeline::hls {

inline constexpr const char* playlist_type = "application/vnd.apple.mpegurl";
extern const PackageFormat package_format;

/// Adds the history of the playlist that `master` will replace to its text, as comments. The
/// history's partners also cover the new folder.
[[nodiscard]] std::string with_history(std::string master, const FolderHistory& history);

}  // namespace tidepool::pipeline::hls
