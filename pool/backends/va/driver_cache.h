#pragma once

#include <cstdint>
#include <cstring>

#include <va/va.h>
#include <va/va_drmcommon.h>

#include "pool/unique_fd.h"

namespace tidepool::va {

/// Call this before destroying a surface, so that its memory is really freed.
///
/// Intel's driver (23.1, mos_bufmgr.c) keeps a destroyed surface's memory in a cache. It trims the cache only
/// when another object is destroyed seconds later, which never happens in an idle process. It does not cache
/// memory that has been exported.
inline void keep_out_of_cache(VADisplay display, VASurfaceID surface) {
  if (const char* vendor = vaQueryVendorString(display);
      vendor == nullptr || std::strstr(vendor, "iHD") == nullptr) {
    return;
  }
  VADRMPRIMESurfaceDescriptor exported{};
  vaExportSurfaceHandle(display, surface, VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2,
                        VA_EXPORT_SURFACE_SEPARATE_LAYERS | VA_EXPORT_SURFACE_READ_ONLY, &exported);
  // A failed export may have opened descriptors too, since the driver does that before most of its checks.
  for (std::uint32_t i = 0; i < exported.num_objects; ++i) {
    const UniqueFd closed{exported.objects[i].fd};
  }
}

}  // namespace tidepool::va
