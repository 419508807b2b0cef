#pragma once

#include "service/pipeline/output/target.h"

namespace tidepool::pipeline {

/// The target of an output that has an `image_type_of` and is not a series. It takes one track, as
/// `ImageWriter` writes it.
[[nodiscard]] std::unique_ptr<OutputTarget> image_target(StagedFile file, const Output& output,
                                                         const std::stop_token& stop);

/// The track has the size of one tile, and a packet for each. That of a sheet's last tile holds the sheet.
[[nodiscard]] std::unique_ptr<OutputTarget> storyboard_target(StagedFile file, const Images& images,
                                                              const std::stop_token& stop);

}  // namespace tidepool::pipeline
