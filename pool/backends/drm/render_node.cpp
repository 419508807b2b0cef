#include "pool/backends/drm/render_node.h"

#include <array>
#include <cstring>
#include <vector>

#include <fcntl.h>
#include <i915_drm.h>
#include <sys/ioctl.h>

#include "pool/unique_fd.h"

namespace tidepool::drm {
namespace {

// Driver-specific ioctls share their numbers, so the driver must be known before one is sent.
bool is_i915(int fd) {
  std::array<char, 16> name{};
  drm_version version{};
  version.name = name.data();
  version.name_len = name.size() - 1;
  return ::ioctl(fd, DRM_IOCTL_VERSION, &version) == 0 && std::strcmp(name.data(), "i915") == 0;
}

bool has_local_memory(int fd) {
  drm_i915_query_item item{};
  item.query_id = DRM_I915_QUERY_MEMORY_REGIONS;
  drm_i915_query query{};
  query.num_items = 1;
  query.items_ptr = reinterpret_cast<std::uintptr_t>(&item);
  const auto ask = [&] { return ::ioctl(fd, DRM_IOCTL_I915_QUERY, &query) == 0 && item.length > 0; };

  if (!ask()) {  // The first call gives the size of the answer.
    return false;
  }
  std::vector<std::uint64_t> answer(item.length / sizeof(std::uint64_t) + 1);
  item.data_ptr = reinterpret_cast<std::uintptr_t>(answer.data());
  if (!ask()) {
    return false;
  }
  const auto* list = reinterpret_cast<const drm_i915_query_memory_regions*>(answer.data());
  for (std::uint32_t i = 0; i < list->num_regions; ++i) {
    if (list->regions[i].region.memory_class == I915_MEMORY_CLASS_DEVICE) {
      return true;
    }
  }
  return false;
}

}  // namespace

Domain domain_of(const std::string& render_node) {
  const UniqueFd node{::open(render_node.c_str(), O_RDWR | O_CLOEXEC)};
  const bool discrete = node && is_i915(node.get()) && has_local_memory(node.get());
  return Domain::gpu(render_node, !discrete);
}

}  // namespace tidepool::drm
