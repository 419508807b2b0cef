#pragma once

#include <map>
#include <memory>
#include <mutex>

#include <tidepool/vpl/frame_allocator.h>

#include "pool/backends/vpl/frame.h"

namespace tidepool::vpl {

/// The pools of one allocator, and who shares which. Thread-safe. A gate is locked before `mutex_`, which is
/// never held across a wait or a driver call.
class Pools {
 public:
  Pools(VADisplay display, Domain gpu, Budget budget, AllocatorOptions options);

  [[nodiscard]] Result<mfxFrameAllocResponse> acquire(const mfxFrameAllocRequest& request);
  /// Undoes one `acquire`. False for a response that is not from here, or whose pool is gone.
  [[nodiscard]] bool release(const mfxFrameAllocResponse& response);

  /// Null for an ID that is not from here. The pointer keeps the frame's pool alive.
  [[nodiscard]] std::shared_ptr<Frame> find(mfxMemId id) const;

 private:
  struct Pool;

  /// Makes the requests for one shared pool take turns, so that two which arrive together reserve it once.
  std::shared_ptr<std::mutex> gate_of(mfxU32 alloc_id);
  Result<mfxFrameAllocResponse> create(const mfxFrameAllocRequest& request, const FrameKind& kind);
  /// Another share of the pool that `request` names. Empty when there is no such pool.
  std::optional<Result<mfxFrameAllocResponse>> share(const mfxFrameAllocRequest& request,
                                                     const FrameKind& kind);

  VADisplay display_;
  const Domain gpu_;
  Budget budget_;
  const AllocatorOptions options_;
  const std::string group_;

  mutable std::mutex mutex_;
  /// By the array of IDs that their responses point to.
  std::map<const mfxMemId*, std::shared_ptr<Pool>> pools_;
  std::map<mfxU32, std::weak_ptr<std::mutex>> gates_;
};

}  // namespace tidepool::vpl
