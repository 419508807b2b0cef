#pragma once

#include <functional>

#include "gst-plugin/pool/memory/frame_spec.h"

namespace tidepool::gst {

enum class PoolMemoryType { host, va, cuda };

/// Everything that a budgeted pool needs to know about its type of memory.
struct PoolMemory {
  PoolMemoryType type = PoolMemoryType::host;
  /// The GStreamer pool type to derive from. The va and CUDA elements ignore a pool that is not of their own
  /// type.
  GType base_type = G_TYPE_INVALID;
  /// The type whose `set_config` checks a configuration first: `base_type` or one of its ancestors.
  GType configuring_type = G_TYPE_INVALID;
  /// Describes the frames of an accepted configuration.
  std::function<Result<FrameSpec>(GstBufferPool*, GstStructure*)> frames;
  /// Called once for each new pool. May be empty.
  std::function<void(GstBufferPool*)> prepare;
};

}  // namespace tidepool::gst
