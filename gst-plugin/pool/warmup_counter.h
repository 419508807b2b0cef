#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {

/// Counts the pools in a pipeline that are warming up: no frame has come back to them yet, so they may still
/// be learning their need. Other pools use no headroom meanwhile, because those frames could be stuck in a
/// queue upstream of the very pool that then needs the memory.
///
/// Each pool has one instance, which is not thread-safe. The count that the instances share is.
class WarmupCounter {
 public:
  explicit WarmupCounter(GstElement* element)
      : pools_(attached<std::atomic<int>>(pipeline_of(element).get(),
                                          g_quark_from_static_string("tidepool-warming-pools"))) {}

  void set(bool warming_up) {
    if (std::exchange(warming_up_, warming_up) != warming_up) {
      *pools_ += warming_up ? 1 : -1;
    }
  }

  [[nodiscard]] bool others_are_warming_up() const { return *pools_ > (warming_up_ ? 1 : 0); }

 private:
  const std::shared_ptr<std::atomic<int>> pools_;
  bool warming_up_ = false;
};

}  // namespace tidepool::gst
