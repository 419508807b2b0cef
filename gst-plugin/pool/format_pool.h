#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/memory/frame_store.h"
#include "gst-plugin/pool/memory/pool_memory.h"
#include "pool/growth.h"
#include "pool/trimming.h"

namespace tidepool::gst {

class FramePool;

/// Records which frame pool a producer is using. That changes when an element between them switches to or
/// from passthrough.
struct ProducerLink {
  std::mutex mutex;
  std::weak_ptr<FramePool> frame_pool;
};

/// The frames of one negotiated format, with the needs and policies that decide their number.
struct FormatPool {
  FormatPool(FrameSpec frame_spec, std::vector<Need> floor, std::vector<Need> headroom);

  [[nodiscard]] Demand cost(std::uint64_t frames) const {
    return {spec.domain, std::max(spec.bytes * frames, spec.pinning ? spec.pinning->cost(frames) : Bytes{})};
  }
  /// The needs that make up the floor, including any frames that were learned at run time.
  [[nodiscard]] std::vector<Need> floor() const;

  enum class LimitSource { budget, device };
  /// These extend the message of a shortfall, for the floor or for one more frame, with the needs and a
  /// suggested remedy.
  [[nodiscard]] Error explain_floor(Error refusal, LimitSource limit) const;
  [[nodiscard]] Error explain_stall(Error refusal) const;

  const FrameSpec spec;
  const PoolNeeds needs;
  const std::shared_ptr<FrameStore> store;
  /// These two are set before the pool is used. `producer` is null if the producer is not known for certain.
  double frame_rate = 0;
  std::shared_ptr<ProducerLink> producer;
  /// Enables the fast path: an idle frame may be lent straight from the store, because the growth policy has
  /// nothing to learn from it.
  std::atomic<bool> warm = false;
  /// Only the `FramePool` uses these two, under its lock.
  GrowthPolicy growth;
  TrimPolicy trimming;
};

}  // namespace tidepool::gst
