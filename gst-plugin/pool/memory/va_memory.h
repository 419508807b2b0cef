#pragma once

#include "gst-plugin/pool/memory/pool_memory.h"
#include "gst-plugin/support/va.h"

namespace tidepool::gst {

/// The VASurfaceID of a buffer that a display owns.
[[nodiscard]] unsigned va_surface_of(GstBuffer* buffer);

/// Whether `pool`, which may be null, is a GstVaPool.
[[nodiscard]] bool is_va_pool(GstBufferPool* pool);

/// VA surfaces, from the allocator that the producer puts in the pool's configuration.
[[nodiscard]] PoolMemory va_memory();

}  // namespace tidepool::gst
