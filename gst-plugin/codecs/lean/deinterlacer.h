#pragma once

#include <cstdint>

#include "gst-plugin/codecs/lean/filter_graph.h"
#include "gst-plugin/support/handles.h"

namespace tidepool::codecs {

/// Deinterlaces a continuous sequence of frames with libavfilter's bwdif, one output for each input. A
/// frame's output is ready once the next frame has arrived or the sequence has ended.
class Deinterlacer {
 public:
  /// Whether frames are large enough to be filtered.
  [[nodiscard]] static bool supports(const GstVideoInfo& format);
  /// `format` must be one of `decoded_formats`.
  [[nodiscard]] static Result<Deinterlacer> create(const GstVideoInfo& format);

  /// Takes the next frame, or null to end the sequence. Returns the input frame whose output is now ready, if
  /// any.
  [[nodiscard]] Result<gst::Owned<GstBuffer>> advance(gst::Owned<GstBuffer> frame);
  /// Copies the ready output into `to`. Call it at most once for each frame that `advance` returns.
  void write(GstVideoFrame& to);

 private:
  Deinterlacer(const GstVideoInfo& format, FilterGraph graph) : format_(format), graph_(std::move(graph)) {}
  [[nodiscard]] Result<AvPtr<AVFrame>> picture_of(GstBuffer* frame);

  GstVideoInfo format_;
  FilterGraph graph_;
  std::int64_t frames_ = 0;
  gst::Owned<GstBuffer> waiting_;
  AvPtr<AVFrame> ready_;
};

}  // namespace tidepool::codecs
