#pragma once

#include "gst-plugin/pool/memory/cuda_neighbour.h"
#include "gst-plugin/pool/memory/pool_memory.h"

namespace tidepool::gst {

/// CUDAMemory in the neighbour's context. The neighbour must have a GstCudaContext.
[[nodiscard]] PoolMemory cuda_memory(const CudaNeighbour& neighbour);

/// System memory that is pinned (registered with the CUDA driver) in `context`.
[[nodiscard]] PoolMemory pinned_memory(const cuda::Context& context);

}  // namespace tidepool::gst
