#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <libdrm/i915_drm.h>

namespace render_node {

/// What the kernel tells the driver about one model of GPU.
struct GpuProfile {
  std::string_view name;
  int pci_id = 0;  ///< `run` writes the same number into the sysfs tree.
  int revision = 0;
  int execution_units = 0;
  int subslices = 0;
  bool discrete = false;

  /// The answer to I915_GETPARAM, or nothing for a parameter that this kernel does not know.
  std::optional<int> parameter(int id) const;
  std::vector<drm_i915_engine_info> engines() const;
  std::vector<drm_i915_memory_region_info> memory_regions() const;
};

/// The profile called `name`, or null. Profiles live as long as the process.
const GpuProfile* find_gpu_profile(std::string_view name);

}  // namespace render_node
