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

struct Pools::Pool {
  Pool(VADisplay display, const mfxFrameAllocRequest& asked, FrameKind frame_kind, Reservation floor)
      : request(asked), kind(std::move(frame_kind)), reservation(std::move(floor)) {
    for (mfxU16 i = 0; i < frame_count(request); ++i) {
      ids.push_back(&frames.emplace_back(display, kind, reservation));
    }
  }

  mfxFrameAllocResponse response() {
    return {.AllocId = request.AllocId, .mids = ids.data(), .NumFrameActual = frame_count(request)};
  }

  const mfxFrameAllocRequest request;
  const FrameKind kind;
  Reservation reservation;
  std::deque<Frame> frames;
  std::vector<mfxMemId> ids;
  /// Guarded by the lock of `Pools`.
  std::size_t shares = 1;
};

Pools::Pools(VADisplay display, Domain gpu, Budget budget, AllocatorOptions options)
    : display_(display),
      gpu_(std::move(gpu)),
      budget_(std::move(budget)),
      options_(std::move(options)),
      group_(fmt::format("vpl {}", static_cast<const void*>(this))) {}

Result<mfxFrameAllocResponse> Pools::acquire(const mfxFrameAllocRequest& request) {
  const Result<FrameKind> kind = FrameKind::of(request, gpu_);
  if (!kind) {
    return fail(kind.error());
  }
  if (!is_shared(request)) {
    return create(request, *kind);
  }
  const auto gate = gate_of(request.AllocId);
  const std::scoped_lock turn{*gate};
  const auto shared = share(request, *kind);
  return shared ? *shared : create(request, *kind);
}

std::shared_ptr<std::mutex> Pools::gate_of(mfxU32 alloc_id) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(gates_, [](const auto& entry) { return entry.second.expired(); });
  auto gate = gates_[alloc_id].lock();
  if (!gate) {
    gates_[alloc_id] = gate = std::make_shared<std::mutex>();
  }
  return gate;
}

Result<mfxFrameAllocResponse> Pools::create(const mfxFrameAllocRequest& request, const FrameKind& kind) {
  const mfxU16 count = frame_count(request);
  const std::string holder = fmt::format("{} ({} of {})", options_.holder, count, kind.name());
  return budget_.reserve({holder, kind.demand(count), group_, true}, options_.wait)
      .map([&](Reservation floor) {
        const auto pool = std::make_shared<Pool>(display_, request, kind, std::move(floor));
        const std::scoped_lock lock{mutex_};
        pools_.emplace(pool->ids.data(), pool);
        return pool->response();
      });
}

std::optional<Result<mfxFrameAllocResponse>> Pools::share(const mfxFrameAllocRequest& request,
                                                          const FrameKind& kind) {
  const std::scoped_lock lock{mutex_};
  const auto named = std::ranges::find_if(pools_, [&](const auto& entry) {
    return is_shared(entry.second->request) && entry.second->request.AllocId == request.AllocId;
  });
  if (named == pools_.end()) {
    return std::nullopt;
  }
  Pool& pool = *named->second;
  if (kind.format != pool.kind.format || kind.width > pool.kind.width || kind.height > pool.kind.height ||
      request.NumFrameMin > pool.ids.size()) {
    return fail(
        errc::pool_mismatch,
        fmt::format("a decoder needs {} of {}, but the pool with AllocId {} has {} of {}; free that "
                    "pool first, or use another AllocId",
                    request.NumFrameMin, kind.name(), request.AllocId, pool.ids.size(), pool.kind.name()));
  }
  ++pool.shares;
  return pool.response();
}

bool Pools::release(const mfxFrameAllocResponse& response) {
  std::shared_ptr<Pool> ended;  // Destroying a surface can wait for the GPU, so this outlasts the lock.
  const std::scoped_lock lock{mutex_};
  const auto found = pools_.find(response.mids);
  if (found == pools_.end()) {
    return false;
  }
  if (--found->second->shares == 0) {
    ended = std::move(found->second);
    pools_.erase(found);
  }
  return true;
}

std::shared_ptr<Frame> Pools::find(mfxMemId id) const {
  const std::scoped_lock lock{mutex_};
  for (const auto& [ids, pool] : pools_) {
    if (std::ranges::find(pool->ids, id) != pool->ids.end()) {
      return {pool, static_cast<Frame*>(id)};
    }
  }
  return nullptr;
}

}  // namespace tidepool::vpl
