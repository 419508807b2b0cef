#include "tests/support/render-node/fdinfo.h"

#include <string_view>

namespace render_node {
namespace {

// `run` writes the same address into the sysfs tree.
constexpr std::string_view kPciSlot = "0000:00:02.0";

struct RegionUsage {
  uint64_t total = 0;
  uint64_t shared = 0;
  uint64_t active = 0;
  uint64_t resident = 0;
  uint64_t purgeable = 0;
};

RegionUsage usage_in(uint16_t memory_class, const HandleTable& handles) {
  const Clock::time_point now = Clock::now();
  RegionUsage usage;
  for (const auto& [handle, object] : handles.objects()) {
    if (object->memory_class != memory_class) {
      continue;
    }
    const uint64_t resident = object->purged() ? 0 : object->size();
    const bool busy = object->busy_until > now;
    usage.total += object->size();
    usage.shared += object->exported ? object->size() : 0;
    usage.resident += resident;
    usage.active += busy ? resident : 0;
    usage.purgeable += object->purgeable && !busy ? resident : 0;
  }
  return usage;
}

// The kernel uses the largest unit that loses nothing, so a reader meets all three.
std::string with_unit(uint64_t bytes) {
  constexpr uint64_t kStep = 1024;
  if (bytes == 0 || bytes % kStep != 0) {
    return std::to_string(bytes);
  }
  const uint64_t kibibytes = bytes / kStep;
  return kibibytes % kStep != 0 ? std::to_string(kibibytes) + " KiB"
                                : std::to_string(kibibytes / kStep) + " MiB";
}

}  // namespace

std::string drm_fdinfo(const GpuProfile& gpu, uint64_t client_id, const HandleTable& handles) {
  std::string text;
  const auto add = [&](std::string_view key, std::string_view value) {
    text.append("drm-").append(key).append(":\t").append(value).append("\n");
  };
  add("driver", "i915");
  add("client-id", std::to_string(client_id));
  add("pdev", kPciSlot);
  for (const drm_i915_memory_region_info& region : gpu.memory_regions()) {
    const std::string name = region.region.memory_class == I915_MEMORY_CLASS_DEVICE ? "local0" : "system0";
    const RegionUsage usage = usage_in(region.region.memory_class, handles);
    add("total-" + name, with_unit(usage.total));
    add("shared-" + name, with_unit(usage.shared));
    add("active-" + name, with_unit(usage.active));
    add("resident-" + name, with_unit(usage.resident));
    add("purgeable-" + name, with_unit(usage.purgeable));
  }
  return text;
}

}  // namespace render_node
