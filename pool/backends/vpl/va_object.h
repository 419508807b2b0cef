#pragma once

#include <va/va.h>

#include "pool/backends/va/driver_cache.h"
#include "pool/backends/va/object.h"

namespace tidepool::vpl {

inline VAStatus destroy_surface(VADisplay display, VASurfaceID id) {
  va::keep_out_of_cache(display, id);
  return vaDestroySurfaces(display, &id, 1);
}

using VaSurface = va::Object<destroy_surface>;
using VaBuffer = va::Object<vaDestroyBuffer>;
using VaImage = va::Object<vaDestroyImage>;
using VaMapping = va::Object<vaUnmapBuffer>;

}  // namespace tidepool::vpl
