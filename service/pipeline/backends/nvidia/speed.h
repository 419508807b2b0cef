#pragma once

#include <cstdint>

#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline::nvidia {

/// Whether decoding `frames` frames on the GPU would clearly be faster than decoding them on `cpus` CPUs.
/// `halved` says that the GPU would halve the pictures. A pure function.
[[nodiscard]] bool is_faster(const VideoTrack& source, double frames, bool halved, std::uint32_t cpus);

}  // namespace tidepool::pipeline::nvidia
