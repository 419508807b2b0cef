#pragma once

#include <gst/video/video.h>

#include "gst-plugin/lib/memory/frame_kind.h"

// GStreamer's VA library is declared unstable, so its use is confined to this file's implementation.
namespace tidepool::gst {

/// GstVaPool. The va elements ignore a pool of any other type.
[[nodiscard]] GType va_pool_type();

/// VA surfaces, for a configuration that `pool`, a subtype of GstVaPool, has accepted.
[[nodiscard]] Result<FrameKind> va_frames(GstBufferPool* pool, GstStructure* config);

/// What a surface of this format really takes on `gpu`.
[[nodiscard]] Bytes va_surface_bytes(GstVideoFormat format, std::uint32_t width, std::uint32_t height,
                                     const Domain& gpu);

}  // namespace tidepool::gst
