// Asks each kernel driver for its GPU's memory, in that driver's own way.

#include <algorithm>
#include <array>
#include <cstring>
#include <span>
#include <vector>

#include <amdgpu_drm.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <xf86drm.h>

#include "pool/backends/drm/render_node.h"
#include "pool/backends/drm/versions.h"
#include "pool/unique_fd.h"

namespace tidepool::drm {
namespace {

std::string driver_name(int fd) {
  std::array<char, 16> name{};
  drm_version version{};
  version.name = name.data();
  version.name_len = name.size() - 1;
  return drmIoctl(fd, DRM_IOCTL_VERSION, &version) == 0 ? name.data() : "";
}

/// Extracts the regions from a reply that starts with their 32-bit count, and lists them from `offset` on.
template <class Region>
std::vector<Region> regions_in(std::span<const std::byte> answer, std::size_t offset) {
  if (answer.size() < offset + sizeof(Region)) {
    return {};
  }
  std::uint32_t count = 0;
  std::memcpy(&count, answer.data(), sizeof count);
  std::vector<Region> regions(std::min<std::size_t>(count, (answer.size() - offset) / sizeof(Region)));
  std::ranges::copy(answer.subspan(offset, regions.size() * sizeof(Region)),
                    std::as_writable_bytes(std::span{regions}).begin());
  return regions;
}

// A card with several tiles has a region for each. Intel's media driver allocates in the first.
std::optional<VideoMemory> ask_i915(int fd) {
  drm_i915_query_item item{};
  item.query_id = DRM_I915_QUERY_MEMORY_REGIONS;
  drm_i915_query query{};
  query.num_items = 1;
  query.items_ptr = reinterpret_cast<std::uintptr_t>(&item);
  const auto ask = [&] { return drmIoctl(fd, DRM_IOCTL_I915_QUERY, &query) == 0 && item.length > 0; };

  if (!ask()) {  // The first call gives the size of the answer.
    return std::nullopt;
  }
  std::vector<std::byte> answer(item.length);
  item.data_ptr = reinterpret_cast<std::uintptr_t>(answer.data());
  if (!ask()) {
    return std::nullopt;
  }
  for (const auto& region :
       regions_in<drm_i915_memory_region_info>(answer, offsetof(drm_i915_query_memory_regions, regions))) {
    if (region.region.memory_class == I915_MEMORY_CLASS_DEVICE) {
      return VideoMemory{.size = Bytes{region.probed_size},
                         .free = Bytes{std::min(region.unallocated_size, region.probed_size)}};
    }
  }
  return std::nullopt;
}

std::optional<VideoMemory> ask_xe(int fd) {
  xe::DeviceQuery query{.subject = xe::memory_regions};
  const auto ask = [&] { return drmIoctl(fd, xe::query_request, &query) == 0; };

  if (!ask()) {  // The first call gives the size of the answer.
    return std::nullopt;
  }
  std::vector<std::byte> answer(query.size);
  query.data = reinterpret_cast<std::uintptr_t>(answer.data());
  if (!ask()) {
    return std::nullopt;
  }
  for (const auto& region : regions_in<xe::MemoryRegion>(answer, sizeof(xe::MemoryRegionList))) {
    if (region.memory_class == xe::vram_class) {
      return VideoMemory{.size = Bytes{region.size},
                         .free = Bytes{region.size} - Bytes{region.used},
                         .cgroup_region = "vram0"};
    }
  }
  return std::nullopt;
}

template <class Answer>
std::optional<Answer> amdgpu_info(int fd, std::uint32_t subject) {
  Answer answer{};
  drm_amdgpu_info query{};
  query.return_pointer = reinterpret_cast<std::uintptr_t>(&answer);
  query.return_size = sizeof answer;
  query.query = subject;
  return drmIoctl(fd, DRM_IOCTL_AMDGPU_INFO, &query) == 0 ? std::optional{answer} : std::nullopt;
}

std::optional<VideoMemory> ask_amdgpu(int fd) {
  const auto device = amdgpu_info<drm_amdgpu_info_device>(fd, AMDGPU_INFO_DEV_INFO);
  const auto heaps = amdgpu_info<drm_amdgpu_memory_info>(fd, AMDGPU_INFO_MEMORY);
  if (!device || !heaps) {
    return std::nullopt;
  }
  // Pinned buffers are excluded from the usable size and included in the usage, so the two are not
  // subtracted.
  const auto free_in = [](const drm_amdgpu_heap_info& heap) {
    return std::min(Bytes{heap.usable_heap_size}, Bytes{heap.total_heap_size} - Bytes{heap.heap_usage});
  };
  const bool apu = (device->ids_flags & AMDGPU_IDS_FLAGS_FUSION) != 0;
  return VideoMemory{.size = Bytes{heaps->vram.total_heap_size},
                     .free = free_in(heaps->vram),
                     .integrated = apu,
                     .free_on_host = apu ? free_in(heaps->gtt) : Bytes{},
                     .cgroup_region = "vram"};
}

}  // namespace

std::optional<VideoMemory> video_memory(const std::string& render_node) {
  const UniqueFd node{::open(render_node.c_str(), O_RDWR | O_CLOEXEC)};
  // Driver-specific ioctls share their numbers, so the driver must be known before one is sent.
  const std::string driver = node ? driver_name(node.get()) : "";
  if (driver == "i915") {
    return ask_i915(node.get());
  }
  if (driver == "xe") {
    return ask_xe(node.get());
  }
  return driver == "amdgpu" ? ask_amdgpu(node.get()) : std::nullopt;
}

}  // namespace tidepool::drm
