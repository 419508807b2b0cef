#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

#include <tidepool/pool/bytes.h>

#include "pool/unique_fd.h"

namespace tidepool::pipeline {

/// What a file's own structure promises. GStreamer's demuxers take a file that falls short for one that has
/// ended.
struct FileHeader {
  /// For MP4, QuickTime, Matroska and AVI, unless it was left open.
  std::optional<Bytes> size;
  /// The rest is for MP4 and QuickTime only. The last sample may then be shown for any length of time.
  std::optional<std::chrono::nanoseconds> last_sample;
  /// Tracks that have samples. Cover art is not video.
  std::size_t video_tracks = 0;
  std::size_t audio_tracks = 0;
};

[[nodiscard]] FileHeader read_header(const UniqueFd& file);

}  // namespace tidepool::pipeline
