#pragma once

#include <mutex>
#include <optional>

#include <tidepool/pool/budget.h>

#include "pool/backends/va/driver_cache.h"
#include "pool/backends/va/object.h"
#include "pool/backends/vpl/frame_spec.h"

namespace tidepool::vpl {

inline VAStatus destroy_surface(VADisplay display, VASurfaceID id) {
  va::keep_out_of_cache(display, id);
  return vaDestroySurfaces(display, &id, 1);
}

using VaSurface = va::Object<destroy_surface>;
using VaBuffer = va::Object<vaDestroyBuffer>;
using VaImage = va::Object<vaDestroyImage>;
using VaMapping = va::Object<vaUnmapBuffer>;

/// The object behind an `mfxMemId`: a surface or a coded buffer, which is created and charged on first use.
/// Thread-safe. Its mutex is held across driver calls, so that concurrent first uses create only one object,
/// and is locked before the budget's.
class LazyFrame {
 public:
  /// `spec` and `reservation` must outlive the frame.
  LazyFrame(VADisplay display, const VplFrameSpec& spec, Reservation& reservation);

  /// Returns the address of the VA ID, which is what oneVPL takes as a handle.
  [[nodiscard]] Result<VAGenericID*> handle();

  /// Maps the frame and points `data` at it. Locks nest.
  [[nodiscard]] Result<> lock(mfxFrameData& data);
  /// Does nothing to a frame that is not locked.
  void unlock();

 private:
  struct VaFrameMapping {
    std::optional<VaImage> image;
    VaMapping mapping;
    mfxFrameData data;
  };

  Result<> create_locked();
  Result<> create_surface_locked();
  Result<> create_buffer_locked();
  Result<> map_surface_locked();
  Result<> map_buffer_locked();

  VADisplay display_;
  const VplFrameSpec& spec_;
  Reservation& reservation_;

  std::mutex mutex_;
  // These are declared in this order so that the frame is unmapped, then destroyed, and only then refunded.
  std::optional<Charge> charge_;
  std::optional<VaSurface> surface_;
  std::optional<VaBuffer> buffer_;
  std::optional<VaFrameMapping> mapped_;
  VAGenericID id_ = VA_INVALID_ID;
  std::size_t locks_ = 0;
};

}  // namespace tidepool::vpl
