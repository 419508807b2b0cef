#pragma once

#include <atomic>
#include <cstdint>

#include "gst-plugin/elements/glue.h"
#include "gst-plugin/support/slicing.h"
#include "pool/backends/host/system.h"

namespace tidepool::gst {

/// The `max-threads` property of a filter that works in slices.
struct MaxThreads {
  std::atomic<guint> chosen = 0;

  [[nodiscard]] std::uint32_t count() const { return codecs::filter_threads(chosen, host::usable_cpus()); }

  static void install(GObjectClass* object_class, guint id) {
    g_object_class_install_property(
        object_class, id,
        g_param_spec_uint("max-threads", nullptr,
                          "The most threads that work on a frame (0 = one for each usable CPU)", 0,
                          codecs::most_filter_threads, 0, set_before_start));
  }

  /// For an element that has no other property. `Self` is its `ElementInstance`.
  template <class Self>
  static void install_alone(gpointer type_class) {
    auto* object_class = static_cast<GObjectClass*>(type_class);
    object_class->set_property = [](GObject* object, guint /*id*/, const GValue* value,
                                    GParamSpec* /*spec*/) {
      Self::of(object).max_threads.chosen = g_value_get_uint(value);
    };
    object_class->get_property = [](GObject* object, guint /*id*/, GValue* value, GParamSpec* /*spec*/) {
      g_value_set_uint(value, Self::of(object).max_threads.chosen);
    };
    install(object_class, 1);
  }
};

}  // namespace tidepool::gst
