#pragma once

#include "gst-plugin/pool/memory/cuda_neighbour.h"
#include "gst-plugin/pool/memory/pool_memory.h"

namespace tidepool::gst {

/// CUDAMemory in the context of a neighbour that has a GstCudaContext.
[[nodiscard]] PoolMemory cuda_memory(const CudaNeighbour& neighbour);

/// System memory that is registered with the driver in that context.
[[nodiscard]] PoolMemory pinned_memory(const cuda::Context& context);

}  // namespace tidepool::gst
