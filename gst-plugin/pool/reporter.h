#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include <tidepool/pool/bytes.h>

#include "gst-plugin/pool/format_pool.h"
#include "gst-plugin/pool/synchronised.h"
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
/// destroyed.
using SharedStats = Synchronised<PoolStats>;

/// Reports a frame pool's state through its element's bus messages and statistics. It does not keep the
/// element alive. Thread-safe. Posting a warning or an error may run the application's bus handler.
class PoolReporter {
 public:
  PoolReporter(GstElement* element, std::shared_ptr<SharedStats> shared_stats)
      : element_(element), shared_stats_(std::move(shared_stats)) {}

  /// Returns null if the element has been destroyed.
  [[nodiscard]] Owned<GstElement> element() const { return element_.lock(); }
  [[nodiscard]] const std::shared_ptr<SharedStats>& shared_stats() const { return shared_stats_; }

  /// Updates the statistics from the active format pool, whose floor must not change during the call. `limit`
  /// is the budget's limit in its domain.
  void publish(const FormatPool& format_pool, Bytes limit) const;
  void warn(const Error& warning) const;
  /// Reports that a frame could not be pinned. Only the first call posts a warning.
  void report_pageable(const Error& why);
  /// Posts the error, unless one has been posted already.
  void fail_with(const Error& error);
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  const WeakElement element_;
  const std::shared_ptr<SharedStats> shared_stats_;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> warned_of_pageable_ = false;
};

}  // namespace tidepool::gst
