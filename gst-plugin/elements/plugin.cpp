#include "gst-plugin/elements/elements.h"

#define PACKAGE "tidepool"

namespace {

gboolean load(GstPlugin* plugin) { return tidepool::gst::register_elements(plugin) ? TRUE : FALSE; }

}  // namespace

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, tidepool, "Video frames within a memory budget", load,
                  TIDEPOOL_VERSION, "LGPL", "Tidepool", "Tidepool")
