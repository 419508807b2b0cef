#pragma once

#include <gst/gst.h>

/// The elements on software codecs. They are a library and a plugin of their own, so that a program which
/// only wants the pool loads no codec and takes on no codec's licence.
namespace tidepool::gst {

/// All that were built. `plugin` is null for a program that registers them itself.
[[nodiscard]] bool register_lean_elements(GstPlugin* plugin);

[[nodiscard]] bool register_lean_decoder(GstPlugin* plugin);
/// Only with the feature `cuda`.
[[nodiscard]] bool register_lean_nvdec(GstPlugin* plugin);
[[nodiscard]] bool register_lean_converter(GstPlugin* plugin);
[[nodiscard]] bool register_lean_deinterlacer(GstPlugin* plugin);
[[nodiscard]] bool register_lean_tone_mapper(GstPlugin* plugin);
[[nodiscard]] bool register_lean_encoders(GstPlugin* plugin);

}  // namespace tidepool::gst
