// The ioctls that only describe the device. Each fills in its argument and returns zero or an errno value.
#pragma once

#include <libdrm/i915_drm.h>

#include "tests/support/render-node/gpu_profile.h"

namespace render_node {

int get_version(drm_version& version);
int get_aperture(drm_i915_gem_get_aperture& aperture);
int get_reset_statistics(drm_i915_reset_stats& statistics);
int get_parameter(const GpuProfile& gpu, drm_i915_getparam& parameter);
int get_context_parameter(const GpuProfile& gpu, drm_i915_gem_context_param& parameter);
int answer_query(const GpuProfile& gpu, drm_i915_query& query);

}  // namespace render_node
