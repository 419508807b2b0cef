#pragma once

#include <memory>

#include "gst-plugin/support/libav.h"

namespace tidepool::codecs {

/// Reduces a sequence of pictures to palettes, with libavfilter's palettegen and paletteuse. It makes a
/// palette from one picture and keeps it until it no longer suits, so it needs no look ahead, and colours
/// flicker little.
class PaletteMapper {
 public:
  /// A palette has at most `colours` entries, one of which is transparent and unused.
  [[nodiscard]] static std::unique_ptr<PaletteMapper> create(unsigned colours);
  virtual ~PaletteMapper() = default;

  /// Makes PAL8 of RGB24. All pictures must have one size. No reference to `picture` is kept.
  [[nodiscard]] virtual Result<std::unique_ptr<AVFrame, LibavRelease>> map(const AVFrame& picture) = 0;
};

}  // namespace tidepool::codecs
