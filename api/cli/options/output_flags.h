#pragma once

#include <filesystem>
#include <vector>

#include "api/cli/options/job_options.h"

namespace tidepool::cli {

/// Whether the path's extension is that of a picture, an animation, a storyboard or subtitles.
[[nodiscard]] bool holds_pictures_or_text(const std::filesystem::path& path);

/// Applies each flag to the outputs that have a use for it, so that one command can make a video and its
/// poster. A flag that suits none of them is applied to all, so that validation refuses it instead of its
/// being ignored.
[[nodiscard]] Result<> apply_output_flags(const JobOptions& options, std::vector<Output>& outputs);

/// The flag for a field of `audio`: `--audio-channels`, but `--loudness-lufs`.
[[nodiscard]] std::string audio_flag_for(std::string_view field);

}  // namespace tidepool::cli
