#pragma once

#include <cstdint>
#include <cstring>

#include <va/va.h>
#include <va/va_drmcommon.h>

#include "pool/unique_fd.h"

namespace tidepool::va {

/// Call it before a surface is destroyed, so that its memory really goes.
///
/// Intel's driver (23.1, mos_bufmgr.c) keeps a destroyed surface's memory in a cache, which it thins only
/// when something else is destroyed seconds later: in an idle process, never. It does not keep memory that
/// has been exported.
inline void keep_out_of_cache(VADisplay display, VASurfaceID surface) {
  if (const char* vendor = vaQueryVendorString(display);
      vendor == nullptr || std::strstr(vendor, "iHD") == nullptr) {
    return;
  }
  VADRMPRIMESurfaceDescriptor exported{};
  vaExportSurfaceHandle(display, surface, VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2,
                        VA_EXPORT_SURFACE_SEPARATE_LAYERS | VA_EXPORT_SURFACE_READ_ONLY, &exported);
  // The driver opens the descriptor before most of the checks that can fail.
  for (std::uint32_t i = 0; i < exported.num_objects; ++i) {
    const UniqueFd closed{exported.objects[i].fd};
  }
}

}  // namespace tidepool::va
