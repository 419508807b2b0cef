#pragma once

#include <array>
#include <cstdlib>
#include <memory>

#include <gst/video/video.h>
#include <tidepool/pool/error.h>
#include <zimg.h>

#include "gst-plugin/support/slicing.h"

namespace tidepool::codecs {

/// The input or the output of a conversion.
struct ScalerSide {
  /// The picture's area within the frame, before any rotation.
  GstVideoRectangle area{};
  /// The size in this format is rounded up to whole chroma samples.
  zimg_image_format format{};
};

struct ScalerTask {
  ScalerSide source;
  ScalerSide target;
  GstVideoOrientationMethod direction = GST_VIDEO_ORIENTATION_IDENTITY;
};

/// Converts some rows of a picture, with a zimg graph of its own. Aligned planar frames are used in place.
/// Other layouts, and rows that are to be rotated, go through a few rows of scratch memory.
class ScalerSlice {
 public:
  /// `rows` are those of the target before its rotation, and begin at a multiple of `Slicing::row_step`.
  [[nodiscard]] static Result<ScalerSlice> create(const ScalerTask& whole, RowRange rows);
  /// Different slices may work on the same frames at once. Returns false if zimg fails.
  [[nodiscard]] bool convert(const GstVideoFrame& from, const GstVideoFrame& to) noexcept;

 private:
  struct ZimgDeleter {
    void operator()(void* memory) const { std::free(memory); }
    void operator()(zimg_filter_graph* graph) const { zimg_filter_graph_free(graph); }
  };

  /// The rows of a frame that the graph reads or writes, which zimg counts from zero.
  struct SliceSide : ScalerSide {
    std::array<std::unique_ptr<void, ZimgDeleter>, 3> scratch;
    zimg_image_buffer rows{ZIMG_API_VERSION};
    /// Set only during `convert`.
    const GstVideoFrame* frame = nullptr;

    void make_scratch(unsigned count);
    [[nodiscard]] guint8* scratch_at(unsigned plane, int row, int column) const;
    [[nodiscard]] bool can_use_in_place() const;
    [[nodiscard]] zimg_image_buffer in_place() const;
  };

  ScalerSlice() = default;
  void read(int row, int left, int right) const;
  void write(int row, int left, int right) const;

  std::unique_ptr<zimg_filter_graph, ZimgDeleter> graph_;
  std::unique_ptr<void, ZimgDeleter> work_;
  SliceSide from_;
  SliceSide to_;
  /// The graph's rows that belong to this slice. It may also make some that belong to its neighbours.
  RowRange own_;
  GstVideoOrientationMethod direction_ = GST_VIDEO_ORIENTATION_IDENTITY;
};

}  // namespace tidepool::codecs
