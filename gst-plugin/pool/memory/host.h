#pragma once

#include <cstddef>
#include <memory>

#include <gst/video/video.h>

#include "gst-plugin/pool/memory/pool_memory.h"

namespace tidepool::gst {

/// How a frame lies in system memory.
struct HostLayout {
  /// For a configuration that GstVideoBufferPool has accepted.
  [[nodiscard]] static Result<HostLayout> of(GstStructure* config);

  [[nodiscard]] Bytes bytes() const { return Bytes{params.prefix} + Bytes{size} + Bytes{params.padding}; }
  /// A frame on the `bytes()` at `data`. It keeps `owner` for as long as it needs them.
  [[nodiscard]] Owned<GstBuffer> wrap(std::byte* data, std::shared_ptr<void> owner) const;

  GstVideoInfo info{};
  GstVideoAlignment alignment{};
  GstAllocationParams params{};
  bool with_meta = false;
  guint size = 0;
};

/// One frame of plain pages.
[[nodiscard]] Result<Owned<GstBuffer>> host_frame(Bytes size);
/// Frames of plain pages.
[[nodiscard]] FrameKind host_frames(const HostLayout& layout);
/// For a pool of those.
[[nodiscard]] PoolMemory host_memory();

}  // namespace tidepool::gst
