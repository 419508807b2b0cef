#pragma once

#include <array>
#include <cstdlib>
#include <memory>

#include <gst/video/video.h>
#include <tidepool/pool/error.h>
#include <zimg.h>

namespace tidepool::codecs {

/// What a scaler reads and writes, as a list in caps' notation.
inline constexpr const char* scalable_formats =
    "{I420,YV12,I420_10LE,I420_12LE,NV12,NV21,P010_10LE,Y42B,I422_10LE,I422_12LE,YUY2,UYVY,Y444,Y444_10LE,"
    "Y444_12LE,"
    "GBR,GBR_10LE,GBR_12LE,RGB,BGR,RGBx,BGRx,xRGB,xBGR,RGBA,BGRA,ARGB,ABGR,GRAY8}";

/// Changes the size, depth, chroma, range and matrix of frames in one pass, with zimg. Black borders keep the
/// picture's shape. Planes that are aligned are used where they lie, and any other layout goes through a few
/// rows of scratch.
class Scaler {
 public:
  /// Fails with `unsupported_setting`.
  [[nodiscard]] static Result<std::unique_ptr<Scaler>> create(const GstVideoInfo& from,
                                                              const GstVideoInfo& to);
  [[nodiscard]] Result<> convert(const GstVideoFrame& from, GstVideoFrame& to);

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
    void operator()(zimg_filter_graph* graph) const { zimg_filter_graph_free(graph); }
  };

  /// One end of the conversion.
  struct Side {
    /// The picture within its frame.
    GstVideoRectangle area{};
    /// Its size is rounded up to whole chroma samples.
    zimg_image_format format{};
    std::array<std::unique_ptr<void, Free>, 3> scratch;
    zimg_image_buffer rows{ZIMG_API_VERSION};
    /// During a conversion.
    const GstVideoFrame* frame = nullptr;

    void make_scratch(unsigned count);
    [[nodiscard]] bool can_use_in_place(const GstVideoFrame& candidate) const;
    template <class Move>
    void for_each_row(unsigned first, unsigned left, unsigned right, const Move& move) const;
  };

  Scaler() = default;

  std::unique_ptr<zimg_filter_graph, Free> graph_;
  std::unique_ptr<void, Free> work_;
  Side from_;
  Side to_;
};

}  // namespace tidepool::codecs
