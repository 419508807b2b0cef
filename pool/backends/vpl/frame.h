#pragma once

#include <mutex>
#include <optional>

#include <tidepool/pool/budget.h>

#include "pool/backends/vpl/frame_kind.h"
#include "pool/backends/vpl/va_object.h"

namespace tidepool::vpl {

/// What an `mfxMemId` stands for: a surface or a coded buffer, which is created and charged on first use.
/// Thread-safe. Its lock is held across driver calls, so that two first uses create one object; it comes
/// before the budget's.
class Frame {
 public:
  /// `kind` and `reservation` must outlive the frame.
  Frame(VADisplay display, const FrameKind& kind, Reservation& reservation);

  /// Where the VA ID is kept, which is what oneVPL takes as a handle.
  [[nodiscard]] Result<VAGenericID*> handle();

  /// Maps the frame and points `data` at it. Locks nest.
  [[nodiscard]] Result<> lock(mfxFrameData& data);
  /// Does nothing to a frame that is not locked.
  void unlock();

 private:
  struct View {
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
  const FrameKind& kind_;
  Reservation& reservation_;

  std::mutex mutex_;
  // In this order, so that the frame is unmapped, then destroyed, and only then refunded.
  std::optional<Charge> charge_;
  std::optional<VaSurface> surface_;
  std::optional<VaBuffer> buffer_;
  std::optional<View> view_;
  VAGenericID id_ = VA_INVALID_ID;
  std::size_t locks_ = 0;
};

}  // namespace tidepool::vpl
