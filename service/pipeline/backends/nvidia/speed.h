#pragma once

#include <cstdint>

#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline::nvidia {

/// Whether a job that decodes so many frames would clearly end sooner than in software, with that many CPUs.
/// `halved` says that the GPU would halve them. A pure function.
[[nodiscard]] bool is_faster(const VideoTrack& source, double frames, bool halved, std::uint32_t cpus);

}  // namespace tidepool::pipeline::nvidia
