#pragma once

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>

#include "service/pipeline/input/coding.h"
#include "service/pipeline/libav/times.h"
#include "service/pipeline/storage/root.h"
#include "service/pipeline/storage/source.h"

// Reads a video's packets ahead of a job that copies them.
namespace tidepool::pipeline {

/// How much of the video's bitstream a job needs measured. To decide whether to copy it takes more than to
/// copy it.
enum class StatsScope { none, start, whole };
[[nodiscard]] StatsScope stats_scope_of(const Job& job);

/// Adds stats that are already known to an input that has video.
[[nodiscard]] MediaInfo with_bitstream_stats(MediaInfo input, const BitstreamStats& stats);

/// Adds the `BitstreamStats` to what the probe found, if the job may copy the video. It reads a bounded part
/// of the input, and needs no more memory than the probe did.
[[nodiscard]] Result<MediaInfo> with_bitstream_stats(const Root& root, const Job& job, MediaInfo input,
                                                     const std::stop_token& stop);

/// A copy reads from this long before its first keyframe. Frames just after a join are delayed where they
/// overlap those before it, so their times depend on those.
inline constexpr Time copy_lead_in = std::chrono::seconds{2};

/// Returns the time of the last keyframe at or before `time`, or else of the first one. A file that cannot
/// be sought is read up to there. Fails at `/trim` if the video ends before `time`.
[[nodiscard]] Result<Time> find_keyframe_for(Time time, Source& file, const std::string& name,
                                             const MediaInfo& input, const std::stop_token& stop);

}  // namespace tidepool::pipeline
