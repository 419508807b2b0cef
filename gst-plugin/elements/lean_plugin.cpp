#include "gst-plugin/support/lean_elements.h"

#define PACKAGE "tidepool"

namespace {

gboolean load(GstPlugin* plugin) { return tidepool::gst::register_lean_elements(plugin) ? TRUE : FALSE; }

}  // namespace

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, tidepoollean,
                  "A decoder, filters and encoders that keep no needless copy of a frame", load,
                  TIDEPOOL_VERSION, "LGPL", "Tidepool", "Tidepool")
