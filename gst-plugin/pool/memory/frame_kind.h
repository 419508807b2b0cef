#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <tidepool/pool/budget.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

/// What it takes for frames that are let go to be really freed. Either may be empty, and both may be called
/// after the pool is gone.
struct Disposal {
  /// Called for each memory before its last reference goes.
  std::function<void(GstMemory*)> prepare;
  /// Called afterwards, to free what the allocator kept.
  std::function<void()> purge;
};

/// A device's memory, with the use of every process counted.
struct DeviceRoom {
  Bytes free;
  Bytes total;
};

/// How host frames are made where they should be registered with a GPU's driver. Small ones share slabs, so
/// they charge what they pin themselves.
struct Pinning {
  std::function<Result<Owned<GstBuffer>>(Reservation&)> make;
  /// The most that is charged for so many frames.
  std::function<Bytes(std::uint64_t)> cost;
};

/// The frames of one pool configuration: what each costs, and how it is made and destroyed.
struct FrameKind {
  Domain domain;
  Bytes bytes;
  /// Allocates a frame. It is called only from within the pool's `acquire_buffer`.
  std::function<Result<Owned<GstBuffer>>()> make;
  Disposal disposal;
  /// For statistics.
  const char* memory = "system";
  /// What the device's driver says that it has, where it can be asked. Any thread may call it.
  std::function<Result<DeviceRoom>()> room;
  /// Tried before `make`, whose frames are then pageable.
  std::optional<Pinning> pinning;
};

}  // namespace tidepool::gst
