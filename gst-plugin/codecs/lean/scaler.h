#pragma once

#include <array>
#include <cstdlib>
#include <memory>

#include <gst/video/video.h>
#include <tidepool/pool/error.h>
#include <zimg.h>

namespace tidepool::codecs {

/// The scaler's input and output formats, as a list in caps syntax.
inline constexpr const char* scalable_formats =
    "{I420,YV12,I420_10LE,I420_12LE,NV12,NV21,P010_10LE,Y42B,I422_10LE,I422_12LE,YUY2,UYVY,Y444,Y444_10LE,"
    "Y444_12LE,"
    "GBR,GBR_10LE,GBR_12LE,RGB,BGR,RGBx,BGRx,xRGB,xBGR,RGBA,BGRA,ARGB,ABGR,GRAY8}";

/// Converts the size, depth, chroma subsampling, range and matrix of frames in one pass, with zimg. Black
/// borders preserve the aspect ratio. Aligned planar frames are used in place; other layouts go through a few
/// rows of scratch memory.
class Scaler {
 public:
  /// Fails with `unsupported_setting` if zimg cannot do this conversion.
  [[nodiscard]] static Result<std::unique_ptr<Scaler>> create(const GstVideoInfo& from,
                                                              const GstVideoInfo& to);
  [[nodiscard]] Result<> convert(const GstVideoFrame& from, GstVideoFrame& to);

 private:
  struct ZimgDeleter {
    void operator()(void* memory) const { std::free(memory); }
    void operator()(zimg_filter_graph* graph) const { zimg_filter_graph_free(graph); }
  };

  /// The input or the output of the conversion.
  struct ScalerSide {
    /// The picture's area within the frame.
    GstVideoRectangle area{};
    /// The size in this format is rounded up to whole chroma samples.
    zimg_image_format format{};
    std::array<std::unique_ptr<void, ZimgDeleter>, 3> scratch;
    zimg_image_buffer rows{ZIMG_API_VERSION};
    /// Set only during `convert`.
    const GstVideoFrame* frame = nullptr;

    void make_scratch(unsigned count);
    [[nodiscard]] bool can_use_in_place(const GstVideoFrame& candidate) const;
    template <class Move>
    void for_each_row(unsigned first, unsigned left, unsigned right, const Move& move) const;
  };

  Scaler() = default;

  std::unique_ptr<zimg_filter_graph, ZimgDeleter> graph_;
  std::unique_ptr<void, ZimgDeleter> work_;
  ScalerSide from_;
  ScalerSide to_;
};

}  // namespace tidepool::codecs
