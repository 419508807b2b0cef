#pragma once

#include <utility>

#include <va/va.h>

#include "pool/backends/va/driver_cache.h"

namespace tidepool::vpl {

/// Owns something in libva that has an ID, and gives it up with `release`.
template <VAStatus (*release)(VADisplay, VAGenericID)>
class VaObject {
 public:
  VaObject(VADisplay display, VAGenericID id) : display_(display), id_(id) {}
  VaObject(VaObject&& other) noexcept
      : display_(other.display_), id_(std::exchange(other.id_, VA_INVALID_ID)) {}
  ~VaObject() {
    if (id_ != VA_INVALID_ID) {
      release(display_, id_);
    }
  }

  [[nodiscard]] VAGenericID id() const { return id_; }

 private:
  VADisplay display_;
  VAGenericID id_;
};

inline VAStatus destroy_surface(VADisplay display, VASurfaceID id) {
  va::keep_out_of_cache(display, id);
  return vaDestroySurfaces(display, &id, 1);
}

using VaSurface = VaObject<destroy_surface>;
using VaBuffer = VaObject<vaDestroyBuffer>;
using VaImage = VaObject<vaDestroyImage>;
using VaMapping = VaObject<vaUnmapBuffer>;

}  // namespace tidepool::vpl
