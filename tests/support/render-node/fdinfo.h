// What the kernel publishes about a DRM client in /proc/PID/fdinfo.
#pragma once

#include <cstdint>
#include <string>

#include "tests/support/render-node/gpu_profile.h"
#include "tests/support/render-node/handle_table.h"

namespace render_node {

/// The drm-* lines that i915 has from Linux 6.8 on, for the client that holds `handles`. The lines for the
/// engines' busy time are left out.
std::string drm_fdinfo(const GpuProfile& gpu, uint64_t client_id, const HandleTable& handles);

}  // namespace render_node
