#include "pool/backends/vpl/pools.h"

#include <algorithm>
#include <deque>
#include <vector>

#include <fmt/format.h>

namespace tidepool::vpl {
namespace {

/// A program allocates a decoder's surfaces, and then the decoder asks for them again to learn their IDs.
bool is_shared(const mfxFrameAllocRequest& request) {
  constexpr mfxU16 decoder_output = MFX_MEMTYPE_EXTERNAL_FRAME | MFX_MEMTYPE_FROM_DECODE;
  return (request.Type & decoder_output) == decoder_output;
}

}  // namespace

struct SurfacePools::SurfacePool {
  SurfacePool(VADisplay display, const mfxFrameAllocRequest& asked, VplFrameSpec frame_spec,
              Reservation floor)
      : request(asked), spec(std::move(frame_spec)), reservation(std::move(floor)) {
    for (mfxU16 i = 0; i < frame_count(request); ++i) {
      ids.push_back(&frames.emplace_back(display, spec, reservation));
    }
  }

  mfxFrameAllocResponse response() {
    return {.AllocId = request.AllocId, .mids = ids.data(), .NumFrameActual = frame_count(request)};
  }

  const mfxFrameAllocRequest request;
  const VplFrameSpec spec;
  Reservation reservation;
  std::deque<LazyFrame> frames;
  std::vector<mfxMemId> ids;
  /// The number of responses that refer to the pool. It is guarded by `SurfacePools::mutex_`.
  std::size_t references = 1;
};

SurfacePools::SurfacePools(VADisplay display, Domain gpu, Budget budget, AllocatorOptions options)
    : display_(display),
      gpu_(std::move(gpu)),
      budget_(std::move(budget)),
      options_(std::move(options)),
      group_(fmt::format("vpl {}", static_cast<const void*>(this))) {}

Result<mfxFrameAllocResponse> SurfacePools::acquire(const mfxFrameAllocRequest& request) {
  const Result<VplFrameSpec> spec = VplFrameSpec::of(request, gpu_);
  if (!spec) {
    return fail(spec.error());
  }
  if (!is_shared(request)) {
    return create(request, *spec);
  }
  const auto id_mutex = mutex_for(request.AllocId);
  const std::scoped_lock lock{*id_mutex};
  const auto shared = share(request, *spec);
  return shared ? *shared : create(request, *spec);
}

std::shared_ptr<std::mutex> SurfacePools::mutex_for(mfxU32 alloc_id) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(id_mutexes_, [](const auto& entry) { return entry.second.expired(); });
  auto id_mutex = id_mutexes_[alloc_id].lock();
  if (!id_mutex) {
    id_mutexes_[alloc_id] = id_mutex = std::make_shared<std::mutex>();
  }
  return id_mutex;
}

Result<mfxFrameAllocResponse> SurfacePools::create(const mfxFrameAllocRequest& request,
                                                   const VplFrameSpec& spec) {
  const mfxU16 count = frame_count(request);
  const std::string holder = fmt::format("{} ({} of {})", options_.holder, count, spec.name());
  return budget_.reserve({holder, spec.demand(count), group_, true}, options_.wait)
      .map([&](Reservation floor) {
        const auto pool = std::make_shared<SurfacePool>(display_, request, spec, std::move(floor));
        const std::scoped_lock lock{mutex_};
        pools_.emplace(pool->ids.data(), pool);
        return pool->response();
      });
}

std::optional<Result<mfxFrameAllocResponse>> SurfacePools::share(const mfxFrameAllocRequest& request,
                                                                 const VplFrameSpec& spec) {
  const std::scoped_lock lock{mutex_};
  const auto named = std::ranges::find_if(pools_, [&](const auto& entry) {
    return is_shared(entry.second->request) && entry.second->request.AllocId == request.AllocId;
  });
  if (named == pools_.end()) {
    return std::nullopt;
  }
  SurfacePool& pool = *named->second;
  if (spec.format != pool.spec.format || spec.width > pool.spec.width || spec.height > pool.spec.height ||
      request.NumFrameMin > pool.ids.size()) {
    return fail(
        errc::pool_mismatch,
        fmt::format("a decoder needs {} of {}, but the pool with AllocId {} has {} of {}; free that "
                    "pool first, or use another AllocId",
                    request.NumFrameMin, spec.name(), request.AllocId, pool.ids.size(), pool.spec.name()));
  }
  ++pool.references;
  return pool.response();
}

bool SurfacePools::release(const mfxFrameAllocResponse& response) {
  std::shared_ptr<SurfacePool> ended;  // Destroyed after unlocking, since that can wait for the GPU.
  const std::scoped_lock lock{mutex_};
  const auto found = pools_.find(response.mids);
  if (found == pools_.end()) {
    return false;
  }
  if (--found->second->references == 0) {
    ended = std::move(found->second);
    pools_.erase(found);
  }
  return true;
}

std::shared_ptr<LazyFrame> SurfacePools::find(mfxMemId id) const {
  const std::scoped_lock lock{mutex_};
  for (const auto& [ids, pool] : pools_) {
    if (std::ranges::find(pool->ids, id) != pool->ids.end()) {
      return {pool, static_cast<LazyFrame*>(id)};
    }
  }
  return nullptr;
}

}  // namespace tidepool::vpl
