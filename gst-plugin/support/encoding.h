#pragma once

#include <utility>

#include <gst/video/video.h>

#include "gst-plugin/support/handles.h"

// What the lean encoders and those on oneVPL share.
namespace tidepool::gst {

/// For `gst_video_encoder_set_min_pts`. It leaves room for decoding times before the first frame, and the
/// base class moves the segment by as much.
inline constexpr GstClockTime earliest_time = GST_SECOND * 60 * 60 * 1000;

/// Takes a frame's input away from GstVideoEncoder, which would keep it until the frame comes out. That reads
/// only the flags and metas, so it is left a copy of those.
[[nodiscard]] inline Owned<GstBuffer> take_pixels(GstVideoCodecFrame& frame) {
  auto input = adopt(std::exchange(frame.input_buffer, gst_buffer_new()));
  gst_buffer_copy_into(frame.input_buffer, input.get(),
                       static_cast<GstBufferCopyFlags>(GST_BUFFER_COPY_METADATA), 0, -1);
  const auto drop_holders = [](GstBuffer* /*buffer*/, GstMeta** meta, gpointer /*data*/) -> gboolean {
    *meta = (*meta)->info->api == GST_PARENT_BUFFER_META_API_TYPE ? nullptr : *meta;
    return TRUE;
  };
  gst_buffer_foreach_meta(frame.input_buffer, drop_holders, nullptr);
  return input;
}

}  // namespace tidepool::gst
