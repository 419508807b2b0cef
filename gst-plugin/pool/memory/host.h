#pragma once

#include <cstddef>
#include <memory>

#include <gst/video/video.h>

#include "gst-plugin/pool/memory/pool_memory.h"

namespace tidepool::gst {

/// The layout of a frame in system memory.
struct HostLayout {
  /// Reads the layout from a configuration that GstVideoBufferPool has accepted.
  [[nodiscard]] static Result<HostLayout> of(GstStructure* config);

  [[nodiscard]] Bytes bytes() const { return Bytes{params.prefix} + Bytes{size} + Bytes{params.padding}; }
  /// Wraps the `bytes()` bytes at `data` in a buffer, which keeps `owner` alive until the memory is freed.
  [[nodiscard]] Owned<GstBuffer> wrap(std::byte* data, std::shared_ptr<void> owner) const;

  GstVideoInfo info{};
  GstVideoAlignment alignment{};
  GstAllocationParams params{};
  bool with_meta = false;
  guint size = 0;
};

/// Allocates one frame in pageable memory.
[[nodiscard]] Result<Owned<GstBuffer>> host_frame(Bytes size);
/// Describes frames of this layout in pageable memory.
[[nodiscard]] FrameSpec host_frames(const HostLayout& layout);
/// Pageable system memory.
[[nodiscard]] PoolMemory host_memory();

}  // namespace tidepool::gst
