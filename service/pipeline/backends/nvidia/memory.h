#pragma once

#include <vector>

#include "pool/backends/nvdec/survey.h"
#include "service/pipeline/backends/video_chain.h"

namespace tidepool::pipeline::nvidia {

inline constexpr const char* decoder_factory = "leannvdec";

/// The size rounded up to whole coding blocks, as NVDEC's parser reports it.
[[nodiscard]] nvdec::Size coded_size(const VideoTrack& source);

/// What the driver and NVDEC hold, on the GPU and on the host, for a stream that is downloaded at `output`.
[[nodiscard]] std::vector<StageOverhead> decoder_overheads(const VideoTrack& source, nvdec::Size output,
                                                           const Domain& gpu, const nvdec::Survey& probe);

}  // namespace tidepool::pipeline::nvidia
