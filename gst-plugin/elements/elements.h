#pragma once

#include <gst/gst.h>

// Each function registers elements with `plugin`, or statically if that is null. None of them opens a device.
namespace tidepool::gst {

[[nodiscard]] bool register_adaptive_pool(GstPlugin* plugin);
/// Defined only if the feature `vpl` was built.
[[nodiscard]] bool register_vpl_encoders(GstPlugin* plugin);
/// Registers every element of libtidepool-gst that was built.
[[nodiscard]] bool register_elements(GstPlugin* plugin);

// These are in libtidepool-lean.
[[nodiscard]] bool register_lean_decoder(GstPlugin* plugin);
/// Defined only if the feature `cuda` was built.
[[nodiscard]] bool register_lean_nvdec(GstPlugin* plugin);
[[nodiscard]] bool register_lean_converter(GstPlugin* plugin);
[[nodiscard]] bool register_lean_deinterlacer(GstPlugin* plugin);
[[nodiscard]] bool register_lean_drawer(GstPlugin* plugin);
[[nodiscard]] bool register_lean_tone_mapper(GstPlugin* plugin);
[[nodiscard]] bool register_lean_encoders(GstPlugin* plugin);

}  // namespace tidepool::gst
