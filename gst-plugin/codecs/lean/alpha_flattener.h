#pragma once

#include <vector>

#include "gst-plugin/codecs/lean/decoder_allocator.h"
#include "gst-plugin/codecs/lean/libav.h"

namespace tidepool::codecs {

/// Composites pictures that have an alpha channel over black. Simply dropping the alpha would reveal whatever
/// colours are stored in the transparent parts.
class AlphaFlattener {
 public:
  /// Blends `frame_buffer`, which holds a copy of the picture's colour planes, in place. Returns whether any
  /// pixel was transparent.
  [[nodiscard]] bool flatten(const AVFrame& picture, const FrameBuffer& frame_buffer, AVCodecID codec);

 private:
  /// Reads one row of alpha into `row_`, and returns the value that means opaque.
  std::uint32_t read_row(const AVFrame& picture, int row);
  [[nodiscard]] bool alpha_is_in_use(const AVFrame& picture, AVCodecID codec);

  std::vector<std::uint16_t> row_;
  bool seen_alpha_ = false;
};

}  // namespace tidepool::codecs
