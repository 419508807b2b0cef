#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/needs/stream.h"
#include "gst-plugin/support/topology.h"

namespace tidepool::gst {

struct Holders {
  std::vector<Need> floor;
  std::vector<Need> headroom;
};

/// What everything after the producer holds. `declared` is the minimum in the answer to the allocation query.
[[nodiscard]] Holders read_holders(std::span<const Stage> upstream, std::span<const Stage> downstream,
                                   const StreamFacts& stream, std::uint32_t declared);

}  // namespace tidepool::gst
