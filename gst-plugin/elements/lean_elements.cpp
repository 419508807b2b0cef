#include "gst-plugin/elements/lean_elements.h"

namespace tidepool::gst {

bool register_lean_elements(GstPlugin* plugin) {
  return register_lean_decoder(plugin) && register_lean_nvdec(plugin) && register_lean_converter(plugin) &&
         register_lean_deinterlacer(plugin) && register_lean_tone_mapper(plugin) &&
         register_lean_encoders(plugin);
}

}  // namespace tidepool::gst
