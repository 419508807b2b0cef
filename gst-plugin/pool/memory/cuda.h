#pragma once

#include <memory>
#include <optional>
#include <span>

#include <tidepool/cuda/context.h>

#include "gst-plugin/pool/memory/pool_memory.h"
#include "gst-plugin/pool/topology.h"

namespace tidepool::gst {

/// The type of the context query that Tidepool's CUDA elements answer.
inline constexpr const char* own_cuda_context_type = "tidepool.cuda.context";

/// Builds the answer to that query. The answer keeps the CUDA context alive, as do the pool that reads it and
/// that pool's frames.
[[nodiscard]] Owned<GstContext> offer_cuda_context(const cuda::Context& context);

/// The context of a CUDA element that writes or reads a pool's frames. A pool never creates a context, since
/// one takes half a gigabyte of GPU memory.
struct CudaNeighbour {
  cuda::Context context;
  /// The element's GstCudaContext, or null for one of Tidepool's elements.
  std::shared_ptr<GstObject> object;
};

/// Queries the producer, and then each consumer. Empty if none of them is a CUDA element.
[[nodiscard]] std::optional<CudaNeighbour> find_cuda_neighbour(std::span<const LinkedStage> upstream,
                                                               std::span<const LinkedStage> downstream);

/// CUDAMemory in the neighbour's context. The neighbour must have a GstCudaContext.
[[nodiscard]] PoolMemory cuda_memory(const CudaNeighbour& neighbour);

/// System memory that is pinned (registered with the CUDA driver) in `context`.
[[nodiscard]] PoolMemory pinned_memory(const cuda::Context& context);

}  // namespace tidepool::gst
