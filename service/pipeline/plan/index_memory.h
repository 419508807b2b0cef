#pragma once

#include "service/pipeline/plan/selection.h"

namespace tidepool::pipeline {

/// The most that the demuxer and the muxers hold for the files' indexes, tags and cover art. The outputs'
/// share goes by the part of the input that the job takes.
[[nodiscard]] Bytes index_bytes(const Job& job, const MediaInfo& input, const Selection& selection);

}  // namespace tidepool::pipeline
