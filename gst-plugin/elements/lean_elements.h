#pragma once

#include <gst/gst.h>

/// The lean elements are a separate library and plugin, so that a program that needs only the pool loads no
/// codec and is bound by no codec's licence.
namespace tidepool::gst {

/// All that were built. `plugin` is null for a program that registers them itself.
[[nodiscard]] bool register_lean_elements(GstPlugin* plugin);

[[nodiscard]] bool register_lean_decoder(GstPlugin* plugin);
/// Defined only if the feature `cuda` was built.
[[nodiscard]] bool register_lean_nvdec(GstPlugin* plugin);
[[nodiscard]] bool register_lean_converter(GstPlugin* plugin);
[[nodiscard]] bool register_lean_deinterlacer(GstPlugin* plugin);
[[nodiscard]] bool register_lean_tone_mapper(GstPlugin* plugin);
[[nodiscard]] bool register_lean_encoders(GstPlugin* plugin);

}  // namespace tidepool::gst
