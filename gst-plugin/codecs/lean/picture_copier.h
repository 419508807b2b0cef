#pragma once

#include <memory>

#include "gst-plugin/codecs/lean/av.h"
#include "gst-plugin/codecs/lean/canvas.h"

struct SwsContext;

namespace tidepool::codecs {

/// Whether a format has the full range by definition, as RGB and JPEG's formats do.
[[nodiscard]] bool is_always_full_range(AVPixelFormat format);
[[nodiscard]] bool has_full_range(const AVFrame& picture);

/// Copies libavcodec's pictures onto canvases of their `decoded_format`, through libswscale where that is
/// another. The range and the matrix stay as they are.
class PictureCopier {
 public:
  [[nodiscard]] Result<> copy(const AVFrame& picture, const Canvas& canvas);

 private:
  struct Conversion {
    AVPixelFormat from = AV_PIX_FMT_NONE;
    int width = 0;
    int rows = 0;
    bool full_range = false;
    bool operator==(const Conversion&) const = default;
  };
  struct Free {
    void operator()(SwsContext* context) const;
  };
  /// A context, which is kept for as long as the conversion is the same.
  struct Converter {
    Conversion conversion;
    std::unique_ptr<SwsContext, Free> context;

    /// Converts `rows` rows that are `step` apart, from the row `first` on.
    [[nodiscard]] Result<> convert(const AVFrame& picture, const Canvas& canvas, int first, int step,
                                   int rows);
  };

  Converter frames_;
  Converter fields_;
};

}  // namespace tidepool::codecs
