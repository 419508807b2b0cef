#pragma once

#include <gst/gst.h>

namespace tidepool::gst {

/// Registers the elements with a plugin, or with the process when `plugin` is null.
bool register_elements(GstPlugin* plugin);

}  // namespace tidepool::gst
