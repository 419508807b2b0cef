#include "gst-plugin/elements/elements.h"

#include <tidepool/gst/context.h>

#include "build_features.h"

namespace tidepool::gst {

bool register_elements(GstPlugin* plugin) {
#if TIDEPOOL_HAS_VPL
  if (!register_vpl_encoders(plugin)) {
    return false;
  }
#endif
  return register_adaptive_pool(plugin);
}

bool register_elements() {
  static const bool registered = register_elements(nullptr);
  return registered;
}

}  // namespace tidepool::gst
