#pragma once

#include "service/pipeline/engine.h"

namespace tidepool::pipeline::software {

struct Encoder {
  ElementSpec element;
  VideoSettings effective;
  /// The input frames that it keeps.
  std::vector<Need> needs;
  /// What the codec library allocates itself.
  Bytes own_bytes;
};

[[nodiscard]] Result<Encoder> x264(const VideoRequest& request);
[[nodiscard]] Result<Encoder> x265(const VideoRequest& request);

}  // namespace tidepool::pipeline::software
