#pragma once

#include "gst-plugin/lib/cuda_neighbour.h"
#include "gst-plugin/lib/memory/frame_kind.h"

namespace tidepool::gst {

/// CUDAMemory in the context of a neighbour that has a GstCudaContext. It writes the size of a frame into the
/// configuration, as GstCudaBufferPool does.
[[nodiscard]] Result<FrameKind> cuda_frames(GstStructure* config, const CudaNeighbour& neighbour);

}  // namespace tidepool::gst
