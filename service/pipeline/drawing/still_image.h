#pragma once

#include "service/pipeline/drawing/placement.h"
#include "service/pipeline/input/demux/demuxer_memory.h"
#include "service/pipeline/libav/av.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

struct StillImage {
  AvOwned<AVFrame> picture;
  /// The size once the picture is upright.
  PixelSize size;
  /// The most memory that reading and decoding it took.
  Bytes memory;
};

/// Decodes a PNG, JPEG, WebP, GIF, BMP or TIFF file, or the first picture of an animated PNG or GIF. No
/// demuxer sees the file, so it cannot refer to another. `name` is for messages. The errors name `/input`.
[[nodiscard]] Result<StillImage> read_still_image(Source& file, const std::string& name,
                                                  const MemoryCeiling& ceiling, const std::stop_token& stop);

}  // namespace tidepool::pipeline
