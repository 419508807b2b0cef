#pragma once

#include <optional>
#include <span>
#include <string>

#include "gst-plugin/pool/memory/pool_memory.h"
#include "gst-plugin/support/topology.h"

namespace tidepool::gst {

/// The memory for a pool of frames with fixed `caps`, between those stages. `proposed` is downstream's pool,
/// if any. Empty when the frames must be in memory that this build cannot pool.
[[nodiscard]] std::optional<PoolMemory> choose_memory(const GstCaps* caps, GstBufferPool* proposed,
                                                      std::span<const Stage> upstream,
                                                      std::span<const Stage> downstream);

/// Where it is their memory that keeps such frames out of a pool, a sentence that says so. Otherwise empty.
[[nodiscard]] std::string explain_memory(const GstCaps* caps, std::span<const Stage> upstream);

}  // namespace tidepool::gst
