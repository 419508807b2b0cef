#pragma once

#include <string>

#include <tidepool/pipeline/errors.h>
#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

/// HDR10's static metadata, as the values of the caps' fields.
struct Hdr10Metadata {
  std::string mastering_display;
  /// Empty if the source states none.
  std::string content_light_level;
};

/// Fails with `unsupported_setting`, and no field, unless the source is PQ in BT.2020 with a mastering
/// display.
[[nodiscard]] Result<Hdr10Metadata> hdr10_metadata_of(const VideoTrack& source);

}  // namespace tidepool::pipeline
