#include "gst-plugin/elements/adaptive_pool.h"

#define PACKAGE "tidepool"

namespace {

gboolean load(GstPlugin* plugin) { return tidepool::gst::register_elements(plugin) ? TRUE : FALSE; }

}  // namespace

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, tidepool, "Buffer pools under a memory budget", load,
                  TIDEPOOL_VERSION, "LGPL", "Tidepool", "Tidepool")
