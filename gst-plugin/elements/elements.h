#pragma once

#include <gst/gst.h>

// Each of these registers with a plugin, or with the process when `plugin` is null. None touches a device.
namespace tidepool::gst {

bool register_adaptive_pool(GstPlugin* plugin);
bool register_vpl_encoders(GstPlugin* plugin);
bool register_elements(GstPlugin* plugin);

}  // namespace tidepool::gst
