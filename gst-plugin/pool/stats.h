#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include <tidepool/pool/bytes.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

/// The contents of the `stats` property. The manual explains each field.
struct PoolStats {
  std::uint64_t pooled_frames = 0;
  std::uint64_t bypassed_frames = 0;
  std::uint64_t allocations = 0;
  std::uint64_t waits = 0;
  std::uint64_t allocated_frames = 0;
  std::uint64_t peak_frames = 0;
  std::uint64_t floor_frames = 0;
  std::uint64_t headroom_frames = 0;
  std::uint64_t learned_frames = 0;
  Bytes frame_bytes;
  Bytes floor_bytes;
  Bytes allocated_bytes;
  Bytes peak_bytes;
  Bytes budget_bytes;
  std::string domain;
  std::string memory;
  std::string needs;

  [[nodiscard]] Owned<GstStructure> to_structure() const;
};

/// The statistics of one run of an element. Frames share ownership, since they update it when they are
/// destroyed. Thread-safe.
class SharedStats {
 public:
  template <class Change>
  void update(const Change& change) {
    const std::scoped_lock lock{mutex_};
    change(stats_);
  }

  [[nodiscard]] PoolStats read() const {
    const std::scoped_lock lock{mutex_};
    return stats_;
  }

 private:
  mutable std::mutex mutex_;
  PoolStats stats_;
};

/// Counts one frame as allocated for the lifetime of this object.
class CountedFrame {
 public:
  CountedFrame(std::shared_ptr<SharedStats> shared_stats, Bytes bytes);
  CountedFrame(const CountedFrame&) = delete;
  CountedFrame& operator=(const CountedFrame&) = delete;
  ~CountedFrame();

 private:
  std::shared_ptr<SharedStats> shared_stats_;
  Bytes bytes_;
};

}  // namespace tidepool::gst
