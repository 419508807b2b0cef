#pragma once

#include <vector>

#include "gst-plugin/codecs/lean/av.h"
#include "gst-plugin/codecs/lean/canvas.h"

namespace tidepool::codecs {

/// Puts pictures that have an alpha channel over black. Without that, whatever colours lie hidden in their
/// transparent parts would show.
class AlphaFlattener {
 public:
  /// `canvas` has a copy of the picture's colours. The result says whether any of it was transparent.
  [[nodiscard]] bool flatten(const AVFrame& picture, const Canvas& canvas, AVCodecID codec);

 private:
  /// Fills `row_` from a row of the picture, and returns the value that means opaque.
  std::uint32_t read_row(const AVFrame& picture, int row);
  [[nodiscard]] bool alpha_is_in_use(const AVFrame& picture, AVCodecID codec);

  std::vector<std::uint16_t> row_;
  bool seen_alpha_ = false;
};

}  // namespace tidepool::codecs
