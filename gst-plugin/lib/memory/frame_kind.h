#pragma once

#include <functional>

#include <tidepool/pool/domain.h>
#include <tidepool/pool/error.h>

#include "gst-plugin/lib/handles.h"

namespace tidepool::gst {

/// What it takes for frames that are let go to be really freed. Either may be empty, and both may be called
/// after the pool is gone.
struct Disposal {
  /// Called for each memory before its last reference goes.
  std::function<void(GstMemory*)> prepare;
  /// Called afterwards, to free what the allocator kept.
  std::function<void()> purge;
};

/// The frames of one pool configuration: what each costs, and how it is made and destroyed.
struct FrameKind {
  Domain domain;
  Bytes bytes;
  /// Allocates a frame. It is called only from within the pool's `acquire_buffer`.
  std::function<Result<Owned<GstBuffer>>()> make;
  Disposal disposal;
};

}  // namespace tidepool::gst
