#pragma once

#include <memory>
#include <optional>
#include <span>

#include <tidepool/cuda/context.h>

#include "gst-plugin/support/topology.h"

namespace tidepool::gst {

/// The context query that our own CUDA elements answer.
inline constexpr const char* own_cuda_context_type = "tidepool.cuda.context";

/// The answer to it. It holds a copy of the context, as do the pool that reads it and that pool's frames.
[[nodiscard]] Owned<GstContext> offer_cuda_context(const cuda::Context& context);

/// The context of a CUDA element that writes or reads a pool's frames. A pool makes none of its own, which
/// would take half a gigabyte of the GPU.
struct CudaNeighbour {
  cuda::Context context;
  /// Its GstCudaContext; null for one of our own elements.
  std::shared_ptr<GstObject> object;
};

/// Asks the producer, and then each stage where frames end. Empty when none of them is a CUDA element.
[[nodiscard]] std::optional<CudaNeighbour> find_cuda_neighbour(std::span<const Stage> upstream,
                                                               std::span<const Stage> downstream);

}  // namespace tidepool::gst
