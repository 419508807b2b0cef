#pragma once

#include <gst/gst.h>

// Each of these registers with a plugin, or with the process when `plugin` is null. None touches a device.
namespace tidepool::gst {

[[nodiscard]] bool register_adaptive_pool(GstPlugin* plugin);
/// Only with the feature `vpl`.
[[nodiscard]] bool register_vpl_encoders(GstPlugin* plugin);
/// All that were built.
[[nodiscard]] bool register_elements(GstPlugin* plugin);

}  // namespace tidepool::gst
