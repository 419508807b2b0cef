#pragma once

#include <tidepool/pipeline/job.h>

#include "service/pipeline/output/container.h"

// The parts of `validate`. Their errors point at the fields of the first output, and the caller rewrites
// them.
namespace tidepool::pipeline {

[[nodiscard]] Result<> validate_path(const std::filesystem::path& path, std::string field);
[[nodiscard]] Result<> validate_input(const std::filesystem::path& input);
/// Checks the output's video, or each of its renditions.
[[nodiscard]] Result<> validate_videos(const Output& output, const Container& container);
[[nodiscard]] Result<> validate_audio(const AudioSettings& audio, const Container& container);
[[nodiscard]] Result<> validate_subtitles(const Output& output, const Container& container);

}  // namespace tidepool::pipeline
