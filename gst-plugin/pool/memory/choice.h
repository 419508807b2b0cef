#pragma once

#include <optional>
#include <span>
#include <string>

#include "gst-plugin/pool/memory/pool_memory.h"
#include "gst-plugin/pool/topology.h"

namespace tidepool::gst {

/// Chooses the memory for a pool of frames with the fixed `caps`, given the stages on both sides. `proposed`
/// is downstream's pool, if any. Empty if the frames need a type of memory that this build cannot pool.
[[nodiscard]] std::optional<PoolMemory> choose_memory(const GstCaps* caps, GstBufferPool* proposed,
                                                      std::span<const LinkedStage> upstream,
                                                      std::span<const LinkedStage> downstream);

/// If such frames cannot be pooled because of their type of memory, returns a sentence that says so.
/// Otherwise returns an empty string.
[[nodiscard]] std::string explain_memory(const GstCaps* caps, std::span<const LinkedStage> upstream);

}  // namespace tidepool::gst
