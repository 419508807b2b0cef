#pragma once

#include <atomic>
#include <memory>

#include "gst-plugin/pool/stats.h"
#include "gst-plugin/pool/stock.h"

namespace tidepool::gst {

/// Tells a supplier's element, for as long as that lives, what befalls the supplier: on its bus, and in its
/// statistics. Thread-safe. An application's handler may run within a warning or an error.
class Reporter {
 public:
  Reporter(GstElement* element, std::shared_ptr<Tally> tally) : element_(element), tally_(std::move(tally)) {}

  /// Null once it is gone.
  [[nodiscard]] Owned<GstElement> element() const { return element_.lock(); }
  [[nodiscard]] const std::shared_ptr<Tally>& tally() const { return tally_; }

  /// The figures of the stock in use, in a domain with that limit. Its floor must not change meanwhile.
  void publish(const Stock& stock, Bytes limit) const;
  void warn(const Error& warning) const;
  /// A frame could not be pinned. Only the first is warned of.
  void report_pageable(const Error& why);
  /// Posts the error, unless there was one already.
  void fail_with(const Error& error);
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  const WeakElement element_;
  const std::shared_ptr<Tally> tally_;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> warned_of_pageable_ = false;
};

}  // namespace tidepool::gst
