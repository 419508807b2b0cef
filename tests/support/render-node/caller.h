#pragma once

#include <string>

namespace render_node {

/// Says on whose behalf this thread is in the driver: the outermost libva function on the stack and the
/// module that called it, as in "vaCreateSurfaces<libmfx-gen", or "other" outside libva.
///
/// Takes the dynamic loader's lock, so the device's must not be held.
std::string current_va_call();

}  // namespace render_node
