#pragma once

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>

#include "service/pipeline/libav/times.h"
#include "service/pipeline/storage/root.h"
#include "service/pipeline/storage/source.h"

// Reads a video's packets ahead of a job that copies them.
namespace tidepool::pipeline {

/// Adds the `BitstreamStats` to what the probe found, if the job may copy the video. It reads a bounded part
/// of the input, and needs no more memory than the probe did.
[[nodiscard]] Result<MediaInfo> with_bitstream_stats(const Root& root, const Job& job, MediaInfo input,
                                                     const std::stop_token& stop);

/// A copy reads from this long before its first keyframe. Frames just after a join are delayed where they
/// overlap those before it, so their times depend on those.
inline constexpr Time copy_lead_in = std::chrono::seconds{2};

/// Returns the time of the last keyframe at or before `time`, or else of the first one. A file without an
/// index is read up to there. Fails at `/trim` if the video ends before `time`.
[[nodiscard]] Result<Time> find_keyframe_for(Time time, Source& file, const std::string& name,
                                             const MediaInfo& input, const std::stop_token& stop);

}  // namespace tidepool::pipeline
