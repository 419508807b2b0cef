#include "gst-plugin/support/lean_elements.h"

#include "build_features.h"
#include "gst-plugin/elements/elements.h"

namespace tidepool::gst {

bool register_lean_elements(GstPlugin* plugin) {
#if TIDEPOOL_HAS_CUDA
  if (!register_lean_nvdec(plugin)) {
    return false;
  }
#endif
  return register_lean_decoder(plugin) && register_lean_converter(plugin) &&
         register_lean_deinterlacer(plugin) && register_lean_drawer(plugin) &&
         register_lean_tone_mapper(plugin) && register_lean_encoders(plugin);
}

}  // namespace tidepool::gst
