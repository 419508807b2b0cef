#pragma once

#include <memory>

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

}  // namespace tidepool::codecs
