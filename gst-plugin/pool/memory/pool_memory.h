#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <tidepool/pool/budget.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

/// Hooks that make an allocator really free the frames that are destroyed. Either may be empty, and both may
/// be called after the pool has been destroyed.
struct FrameDisposal {
  /// Called for each memory before its last reference is dropped.
  std::function<void(GstMemory*)> prepare;
  /// Called afterwards, to free whatever the allocator has cached.
  std::function<void()> purge;
};

/// A device's free and total memory, counting all processes.
struct DeviceMemoryInfo {
  Bytes free;
  Bytes total;
};

/// Allocates host frames that are pinned for a GPU's driver. Small frames share slabs, so `make` charges the
/// reservation itself, for what it really pins.
struct FramePinning {
  std::function<Result<Owned<GstBuffer>>(Reservation&)> make;
  /// The most that this number of frames can be charged.
  std::function<Bytes(std::uint64_t)> cost;
};

/// The frames of one pool configuration: what each costs, and how it is allocated and freed.
struct FrameSpec {
  Domain domain;
  Bytes bytes;
  /// Allocates a frame. It is called only from within the pool's `acquire_buffer`.
  std::function<Result<Owned<GstBuffer>>()> make;
  FrameDisposal disposal;
  /// The value of `memory` in the statistics.
  const char* memory = "system";
  /// Queries the device's driver. Empty if the driver cannot be queried. Thread-safe.
  std::function<Result<DeviceMemoryInfo>()> device_memory;
  /// If set, this is tried first, and `make` is the fallback to pageable memory.
  std::optional<FramePinning> pinning;
};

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
