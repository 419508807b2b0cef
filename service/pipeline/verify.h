#pragma once

#include <chrono>
#include <cstdint>
#include <stop_token>

#include <tidepool/pipeline/media.h>

#include "pool/unique_fd.h"

namespace tidepool::pipeline {

/// Fails with `input_truncated`, or with `input_corrupt` if no bytes are missing, when what could be decoded
/// ends well before the length that the file's header gives.
[[nodiscard]] Result<> check_input_complete(const UniqueFd& file, const MediaInfo& input,
                                            std::chrono::nanoseconds reached);

struct Contents {
  std::uint64_t video_frames = 0;
  std::size_t audio_tracks = 0;
};

/// Reads a finished file from end to end, as a player would find it, and fails with `output_incomplete`
/// unless it holds what was put in.
[[nodiscard]] Result<> check_output(const UniqueFd& file, const Contents& expected,
                                    const std::stop_token& stop);

}  // namespace tidepool::pipeline
