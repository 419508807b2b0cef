#pragma once

#include "service/pipeline/plan/output_selection.h"

namespace tidepool::pipeline {

/// Adds an output that has an `image_type_of` to the selection, as one rendition and no other track.
[[nodiscard]] Result<> select_images(const OutputSelection& to);

/// Whether any rendition is a video, and not pictures.
[[nodiscard]] bool encodes_video(const TrackSelection& selection);

/// Whether the job decodes only the groups of pictures that its stills are in.
[[nodiscard]] bool skips_gops(const MediaInfo& input, const TrackSelection& selection);

/// The job, with the part of the input that it reads as its trim. That is less than its own trim only if all
/// of its outputs are posters.
[[nodiscard]] Job narrowed_to_posters(Job job);

}  // namespace tidepool::pipeline
