#pragma once

#include <cstdint>

#include "tests/support/render-node/address_space.h"

namespace render_node {

/// Runs the batch at `start` to its end, on the calling thread.
///
/// The driver learns that a frame is done, and how large it is, from words that the batch itself writes. So
/// control flow and writes to memory and registers are carried out, and work on pixels is skipped.
///
/// `timestamp` is the GPU's clock, which advances whenever it is read. Returns false if the batch never ends.
[[nodiscard]] bool run_batch(AddressSpace& memory, uint64_t start, uint64_t& timestamp);

}  // namespace render_node
