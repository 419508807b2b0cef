#pragma once

#include <cstddef>
#include <cstdint>

#include <xf86drm.h>

#if __has_include(<drm/xe_drm.h>)
#include <drm/xe_drm.h>
#endif

// What differs between the versions of the kernel's DRM headers.
//
// The xe driver's header came with Linux 6.8, and a build on an older system may run on a newer kernel. So
// the one query that we make is declared here, and is checked against the header wherever that exists.
namespace tidepool::drm::xe {

/// If `size` is zero, the kernel sets it to the size of the reply. Otherwise it writes the reply to `data`.
struct DeviceQuery {
  std::uint64_t extensions;
  std::uint32_t subject;
  std::uint32_t size;
  std::uint64_t data;
  std::uint64_t reserved[2];
};

/// The reply to a memory query starts with this header, which `count` regions follow.
struct MemoryRegionList {
  std::uint32_t count;
  std::uint32_t padding;
};

struct MemoryRegion {
  std::uint16_t memory_class;
  std::uint16_t instance;
  std::uint32_t page_size;
  std::uint64_t size;
  std::uint64_t used;
  std::uint64_t unread[8];
};

inline constexpr unsigned long query_request = DRM_IOWR(DRM_COMMAND_BASE, DeviceQuery);
inline constexpr std::uint32_t memory_regions = 1;
inline constexpr std::uint16_t vram_class = 1;

#ifdef DRM_IOCTL_XE_DEVICE_QUERY
static_assert(query_request == DRM_IOCTL_XE_DEVICE_QUERY &&
              memory_regions == DRM_XE_DEVICE_QUERY_MEM_REGIONS &&
              vram_class == DRM_XE_MEM_REGION_CLASS_VRAM);
static_assert(offsetof(DeviceQuery, subject) == offsetof(drm_xe_device_query, query) &&
              offsetof(DeviceQuery, size) == offsetof(drm_xe_device_query, size) &&
              offsetof(DeviceQuery, data) == offsetof(drm_xe_device_query, data));
static_assert(sizeof(MemoryRegionList) == offsetof(drm_xe_query_mem_regions, mem_regions));
static_assert(sizeof(MemoryRegion) == sizeof(drm_xe_mem_region) &&
              offsetof(MemoryRegion, memory_class) == offsetof(drm_xe_mem_region, mem_class) &&
              offsetof(MemoryRegion, size) == offsetof(drm_xe_mem_region, total_size) &&
              offsetof(MemoryRegion, used) == offsetof(drm_xe_mem_region, used));
#endif

}  // namespace tidepool::drm::xe
