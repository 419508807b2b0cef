#pragma once

#include <map>
#include <memory>
#include <mutex>

#include <tidepool/vpl/frame_allocator.h>

#include "pool/backends/vpl/frame.h"

namespace tidepool::vpl {

/// The reference-counted pools of one allocator. Thread-safe. An `AllocId`'s mutex is locked before `mutex_`,
/// which is never held across a wait or a driver call.
class SurfacePools {
 public:
  SurfacePools(VADisplay display, Domain gpu, Budget budget, AllocatorOptions options);

  [[nodiscard]] Result<mfxFrameAllocResponse> acquire(const mfxFrameAllocRequest& request);
  /// Undoes one `acquire`. Returns false if the response is not from this allocator, or its pool is gone.
  [[nodiscard]] bool release(const mfxFrameAllocResponse& response);

  /// Returns null for an ID that is not from this allocator. The pointer keeps the frame's pool alive.
  [[nodiscard]] std::shared_ptr<LazyFrame> find(mfxMemId id) const;

 private:
  struct SurfacePool;

  /// Returns the mutex that serialises requests for one shared pool, so that concurrent ones reserve it once.
  std::shared_ptr<std::mutex> mutex_for(mfxU32 alloc_id);
  Result<mfxFrameAllocResponse> create(const mfxFrameAllocRequest& request, const VplFrameSpec& spec);
  /// Adds a reference to the pool with the request's `AllocId`. Empty if there is no such pool.
  std::optional<Result<mfxFrameAllocResponse>> share(const mfxFrameAllocRequest& request,
                                                     const VplFrameSpec& spec);

  VADisplay display_;
  const Domain gpu_;
  Budget budget_;
  const AllocatorOptions options_;
  const std::string group_;

  mutable std::mutex mutex_;
  /// The key is the array of IDs that the pool's responses point to.
  std::map<const mfxMemId*, std::shared_ptr<SurfacePool>> pools_;
  std::map<mfxU32, std::weak_ptr<std::mutex>> id_mutexes_;
};

}  // namespace tidepool::vpl
