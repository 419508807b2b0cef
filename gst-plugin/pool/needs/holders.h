#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/needs/stream.h"
#include "gst-plugin/pool/topology.h"

namespace tidepool::gst {

struct HolderNeeds {
  std::vector<Need> floor;
  std::vector<Need> headroom;
};

/// Returns the needs of every stage after the producer. `declared` is the minimum in downstream's answer to
/// the allocation query.
[[nodiscard]] HolderNeeds read_holders(std::span<const LinkedStage> upstream,
                                       std::span<const LinkedStage> downstream, const RawStreamInfo& stream,
                                       std::uint32_t declared);

}  // namespace tidepool::gst
