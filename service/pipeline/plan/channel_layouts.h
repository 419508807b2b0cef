#pragma once

#include <string>

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

struct ChannelLayout {
  /// As FFmpeg names it.
  const char* name = "";
  std::uint32_t channels = 0;
};

/// The layout in which a track is encoded, with at most `most_channels`. Browsers play only the standard
/// layouts of AAC and Opus, so this is the smallest of those that has a place for each of the source's
/// channels, with any others silent. If none has, it is the nearest in size. Its `channels` are zero if the
/// codec has no layout for that many.
[[nodiscard]] ChannelLayout layout_for(AudioCodec codec, const AudioTrack& source,
                                       std::uint32_t most_channels);

}  // namespace tidepool::pipeline
