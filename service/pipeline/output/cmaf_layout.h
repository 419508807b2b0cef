#pragma once

#include <chrono>

#include "service/pipeline/storage/package.h"

// What the folders of HLS and DASH packages have in common.
namespace tidepool::pipeline {

inline constexpr std::chrono::nanoseconds default_segment_length = std::chrono::seconds{6};

/// The start of the comment that lists a manifest's `FolderPartners`, with the version of its format. Later
/// releases must still read it.
inline constexpr std::string_view partners_comment = "Tidepool shared folders, version 1:";

/// Whether a segment folder can have a file of this name.
[[nodiscard]] bool is_cmaf_file(std::string_view name);

/// The rest of the line after the first `lead` in a manifest, or nothing.
[[nodiscard]] std::string line_after(const std::string& manifest, std::string_view lead);
/// Makes a history of the suffixes at the start of `words`, and of their partners in the manifest's comment
/// that begins with `comment_start`.
[[nodiscard]] FolderHistory history_from(const std::string& words, const std::string& manifest,
                                         const std::string& comment_start);

}  // namespace tidepool::pipeline
