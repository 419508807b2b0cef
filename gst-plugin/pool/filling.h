#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {

/// A pool's part in the count of its pipeline's pools that have yet to get a frame back, and may still be
/// learning their need. Headroom that is lent meanwhile could be stuck in a queue behind the very pool that
/// then needs it. The count is thread-safe, and one pool's part is not.
class Filling {
 public:
  explicit Filling(GstElement* element)
      : pools_(attached<std::atomic<int>>(pipeline_of(element).get(),
                                          g_quark_from_static_string("tidepool-filling-pools"))) {}

  void set(bool filling) {
    if (std::exchange(filling_, filling) != filling) {
      *pools_ += filling ? 1 : -1;
    }
  }

  [[nodiscard]] bool others_are_filling() const { return *pools_ > (filling_ ? 1 : 0); }

 private:
  const std::shared_ptr<std::atomic<int>> pools_;
  bool filling_ = false;
};

}  // namespace tidepool::gst
