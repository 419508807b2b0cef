#pragma once

#include <vector>

#include "api/cli/options/job_options.h"

namespace tidepool::cli {

/// Gives each output the settings of `--preset` that it has a use for, by the rules for flags. Of `outputs`,
/// only the paths and `images` count.
[[nodiscard]] std::vector<Output> split_preset(const Output& preset, const JobOptions& options,
                                               const std::vector<Output>& outputs);

/// Applies each flag to the outputs that have a use for it, so that one command can make a video and its
/// poster. A flag that suits none of them is applied to all, so that validation refuses it instead of its
/// being ignored.
[[nodiscard]] Result<> apply_output_flags(const JobOptions& options, std::vector<Output>& outputs);

/// The flag for a field of `audio`: `--audio-channels`, but `--loudness-lufs`.
[[nodiscard]] std::string audio_flag_for(std::string_view field);

}  // namespace tidepool::cli
