#include "gst-plugin/elements/elements.h"

#include <tidepool/gst/context.h>

namespace tidepool::gst {

bool register_elements(GstPlugin* plugin) {
  return register_adaptive_pool(plugin) && register_vpl_encoders(plugin);
}

bool register_elements() {
  static const bool registered = register_elements(nullptr);
  return registered;
}

}  // namespace tidepool::gst
