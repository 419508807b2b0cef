#pragma once

#include <atomic>
#include <memory>

#include "gst-plugin/pool/format_pool.h"
#include "gst-plugin/pool/stats.h"

namespace tidepool::gst {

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
