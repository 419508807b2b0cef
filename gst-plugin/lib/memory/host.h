#pragma once

#include "gst-plugin/lib/memory/frame_kind.h"

namespace tidepool::gst {

/// One frame of plain pages.
[[nodiscard]] Result<Owned<GstBuffer>> host_frame(Bytes size);

/// Frames in system memory, for a configuration that GstVideoBufferPool has accepted.
[[nodiscard]] Result<FrameKind> host_frames(GstStructure* config);

}  // namespace tidepool::gst
