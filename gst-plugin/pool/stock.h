#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/memory/frame_kind.h"
#include "gst-plugin/pool/memory/frame_store.h"
#include "pool/growth.h"
#include "pool/trimming.h"

namespace tidepool::gst {

class Supplier;

/// Which supplier a producer draws on. Another takes over when an element between them starts or stops
/// converting.
struct ProducerLink {
  std::mutex mutex;
  std::weak_ptr<Supplier> supplier;
};

/// The frames of one negotiated format, and the reasons for their number.
struct Stock {
  Stock(FrameKind frame_kind, std::vector<Need> floor, std::vector<Need> headroom);

  [[nodiscard]] Demand cost(std::uint64_t frames) const {
    return {kind.domain, std::max(kind.bytes * frames, kind.pinning ? kind.pinning->cost(frames) : Bytes{})};
  }
  /// With what has been learned.
  [[nodiscard]] std::vector<Need> floor() const;

  enum class Limit { budget, device };
  /// These add the terms, and what would help, to the budget's refusal of the floor or of one more frame.
  [[nodiscard]] Error explain_floor(Error refusal, Limit limit) const;
  [[nodiscard]] Error explain_stall(Error refusal) const;

  const FrameKind kind;
  const PoolNeeds needs;
  const std::shared_ptr<FrameStore> store;
  /// These are set before the stock is used. The link is null where the producer is not known for certain.
  double frame_rate = 0;
  std::shared_ptr<ProducerLink> producer;
  /// An idle frame may be lent straight from the store, since the supplier would learn nothing from it.
  std::atomic<bool> warm = false;
  /// These belong to the supplier.
  GrowthPolicy growth;
  TrimPolicy trimming;
};

}  // namespace tidepool::gst
