#pragma once

#include <functional>

#include "gst-plugin/pool/memory/frame_kind.h"

namespace tidepool::gst {

enum class MemoryType { host, va, cuda };

/// All that a pool knows of the memory that it is made for.
struct PoolMemory {
  MemoryType type = MemoryType::host;
  /// The pool is a subtype of this stock one, since the va and CUDA elements ignore a pool of any other type.
  GType stock_type = G_TYPE_INVALID;
  /// The stock pool that must accept a configuration first: that one, or one of its bases.
  GType configuring_type = G_TYPE_INVALID;
  /// The frames of a configuration that has been accepted.
  std::function<Result<FrameKind>(GstBufferPool*, GstStructure*)> frames;
  /// Called for a new pool; it may be empty.
  std::function<void(GstBufferPool*)> prepare;
};

}  // namespace tidepool::gst
