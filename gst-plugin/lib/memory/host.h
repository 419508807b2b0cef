#pragma once

#include <optional>

#include <tidepool/cuda/context.h>

#include "gst-plugin/lib/memory/frame_kind.h"

namespace tidepool::gst {

/// One frame of plain pages.
[[nodiscard]] Result<Owned<GstBuffer>> host_frame(Bytes size);

/// Frames in system memory, for a configuration that GstVideoBufferPool has accepted. With a context, they
/// are registered with its driver.
[[nodiscard]] Result<FrameKind> host_frames(GstStructure* config, const std::optional<cuda::Context>& pin_in);

}  // namespace tidepool::gst
