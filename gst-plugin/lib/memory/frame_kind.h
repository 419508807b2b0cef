#pragma once

#include <functional>

#include <tidepool/pool/domain.h>
#include <tidepool/pool/error.h>

#include "gst-plugin/lib/handles.h"

namespace tidepool::gst {

/// The frames of one pool configuration: what each costs, and how it is made and destroyed.
struct FrameKind {
  Domain domain;
  Bytes bytes;
  /// Allocates a frame. It is called only from within the pool's `acquire_buffer`.
  std::function<Result<Owned<GstBuffer>>()> make;
  /// Frees what the allocator kept of frames that were let go. It may be called after the pool is gone, and
  /// may be empty.
  std::function<void()> purge;
};

}  // namespace tidepool::gst
