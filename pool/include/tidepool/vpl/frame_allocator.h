#pragma once

#include <memory>
#include <optional>
#include <string>

#include <tidepool/pool/budget.h>
#include <va/va.h>
#include <vpl/mfxvideo.h>

// GetHDL and Lock create a surface on its first use, which the budget cannot refuse. Requests share a pool
// when they have MFX_MEMTYPE_FROM_DECODE and MFX_MEMTYPE_EXTERNAL_FRAME; set AllocId in both the request and
// mfxVideoParam.
namespace tidepool::errc {
/// The request is for system memory, for an unknown format, or for no frames.
inline constexpr ErrorKind unsupported_frames{"unsupported_frames"};
/// A decoder's request has the `AllocId` of a pool that cannot serve it.
inline constexpr ErrorKind pool_mismatch{"pool_mismatch"};
}  // namespace tidepool::errc

namespace tidepool::vpl {

/// The domain of the GPU behind a render node such as `/dev/dri/renderD128`. The path is the domain's name,
/// so all users of a shared budget must pass the same path.
[[nodiscard]] Domain domain_of(const std::string& render_node);

/// What a `FrameAllocator` on `gpu` would reserve for `request`. Fails with `unsupported_frames`.
[[nodiscard]] Result<Demand> demand_of(const mfxFrameAllocRequest& request, const Domain& gpu);

struct AllocatorOptions {
  /// The prefix of each pool's name in snapshots and messages.
  std::string holder = "oneVPL";
  /// How long each `Alloc` may wait for other holders. It never waits for this allocator's own pools.
  Wait wait;
};

/// Gives oneVPL sessions VA surfaces out of a budget.
///
/// `Alloc` reserves a whole pool or nothing. Each surface is created and charged when it is first used, and
/// refunded when its pool is freed. Requests for a decoder's external frames that have the same `AllocId` get
/// the same pool, which lasts until each of them has been freed.
///
/// Memory that the runtime and the driver allocate for themselves does not pass through here.
///
/// Thread-safe, as are the callbacks. One that was moved from can only be assigned to or destroyed.
class FrameAllocator {
 public:
  /// `display` is borrowed: it must be initialised, be on `gpu`, and outlive the allocator.
  FrameAllocator(VADisplay display, Domain gpu, Budget budget, AllocatorOptions options = {});
  FrameAllocator(FrameAllocator&&) noexcept;
  FrameAllocator& operator=(FrameAllocator&&) noexcept;
  /// Frees the pools that are left. Close the sessions first.
  ~FrameAllocator();

  /// The callbacks to pass to `MFXVideoCORE_SetFrameAllocator`, which the program may also call itself. The
  /// pointer stays valid when the allocator is moved.
  [[nodiscard]] mfxFrameAllocator* callbacks() const;

  /// Returns and clears the last error of any callback on any thread, which says more than an `mfxStatus`.
  [[nodiscard]] std::optional<Error> take_error();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace tidepool::vpl
