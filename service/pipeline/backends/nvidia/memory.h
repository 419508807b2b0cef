#pragma once

#include <vector>

#include "pool/backends/nvdec/survey.h"
#include "service/pipeline/backends/engine.h"

namespace tidepool::pipeline::nvidia {

inline constexpr const char* decoder = "leannvdec";

/// In whole blocks, as NVDEC's parser gives it.
[[nodiscard]] nvdec::Size coded_size(const VideoTrack& source);

/// What the driver and NVDEC hold, on the GPU and on the host, for a stream that is downloaded at `output`.
[[nodiscard]] std::vector<Holding> decoder_overheads(const VideoTrack& source, nvdec::Size output,
                                                     const Domain& gpu, const nvdec::Survey& survey);

}  // namespace tidepool::pipeline::nvidia
