#pragma once

#include <memory>
#include <vector>

#include "gst-plugin/codecs/lean/decoder_allocator.h"
#include "gst-plugin/codecs/lean/libav.h"

struct SwsContext;

namespace tidepool::codecs {

/// Whether a format is full range by definition, as RGB and the YUVJ formats are.
[[nodiscard]] bool is_always_full_range(AVPixelFormat format);
[[nodiscard]] bool has_full_range(const AVFrame& picture);

/// Copies libavcodec's pictures into frame buffers of their `decoded_format`, using libswscale if that format
/// differs. The range and the matrix are not changed.
class PictureCopier {
 public:
  [[nodiscard]] Result<> copy(const AVFrame& picture, const FrameBuffer& frame_buffer);

 private:
  struct SwsConversion {
    AVPixelFormat from = AV_PIX_FMT_NONE;
    int width = 0;
    int rows = 0;
    bool full_range = false;
    bool operator==(const SwsConversion&) const = default;
  };
  struct SwsDeleter {
    void operator()(SwsContext* context) const;
  };
  /// A libswscale context that is reused until the conversion changes.
  struct SwsConverter {
    SwsConversion conversion;
    std::unique_ptr<SwsContext, SwsDeleter> context;

    /// Converts `rows` rows, taking every `step`th row from row `first`.
    [[nodiscard]] Result<> convert(const AVFrame& picture, const FrameBuffer& frame_buffer, int first,
                                   int step, int rows);
  };

  SwsConverter frames_;
  SwsConverter fields_;
};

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
