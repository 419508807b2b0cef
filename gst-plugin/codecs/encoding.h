#pragma once

#include <utility>

#include <gst/video/video.h>

#include "gst-plugin/support/handles.h"

// Helpers that the lean and oneVPL encoders share.
namespace tidepool::gst {

/// The encoders' source caps. VP9's are not here, because the lean and oneVPL encoders' differ.
inline constexpr const char* h264_caps = "video/x-h264,stream-format=byte-stream,alignment=au";
inline constexpr const char* hevc_caps = "video/x-h265,stream-format=byte-stream,alignment=au";
inline constexpr const char* av1_caps = "video/x-av1,stream-format=obu-stream,alignment=tu";

/// The value for `gst_video_encoder_set_min_pts`. It leaves room for a DTS before the first PTS. The base
/// class shifts the segment by the same amount.
inline constexpr GstClockTime earliest_time = GST_SECOND * 60 * 60 * 1000;

/// Takes a frame's input buffer from GstVideoEncoder, which would otherwise keep it until the frame is
/// output. The base class reads only the flags and metas, so it is left an empty buffer with copies of those.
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
