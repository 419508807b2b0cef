#pragma once

#include <gst/gst.h>

namespace tidepool::gst {

/// Registers every lean element that was built, with `plugin`, or statically if that is null.
///
/// The lean elements are a separate library and plugin, so that a program that needs only the pool loads no
/// codec and is bound by no codec's licence.
[[nodiscard]] bool register_lean_elements(GstPlugin* plugin);

}  // namespace tidepool::gst
