#pragma once

#include "service/pipeline/plan/output_selection.h"

// Decides whether the source's video can, or should, be copied into an output.
namespace tidepool::pipeline {

/// Fails with `unsupported_setting` if the container cannot hold the video, or would show it wrongly.
[[nodiscard]] Result<> check_copy(const VideoTrack& source, const Container& container);

/// Returns why the source does not meet a rendition's settings, or nothing if a copy of it does. `ladder` is
/// the number of the output's renditions.
[[nodiscard]] std::optional<std::string> reason_to_encode(const OutputSelection& to,
                                                          const Rendition& rendition, std::size_t ladder);

/// Warns of what the source's video has and its copy will lack.
void warn_of_copy(const OutputSelection& to);

/// The settings that describe a copy: the codec `copy`, and the size and depth of the displayed picture.
[[nodiscard]] VideoSettings settings_of_copy(const VideoTrack& source);

}  // namespace tidepool::pipeline
