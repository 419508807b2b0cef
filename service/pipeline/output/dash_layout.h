#pragma once

#include "service/pipeline/storage/package.h"

// How an MPD records its segment folders. It can share those of an HLS master playlist.
namespace tidepool::pipeline::dash {

inline constexpr const char* manifest_type = "application/dash+xml";
extern const PackageFormat package_format;

/// The lines of XML comments that record the history in the MPD of this name. It includes the current folder.
[[nodiscard]] std::string history_comments(const std::string& manifest_name, const FolderHistory& history);

}  // namespace tidepool::pipeline::dash
