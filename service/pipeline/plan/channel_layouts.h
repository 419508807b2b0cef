#pragma once

#include <string>

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

struct ChannelLayout {
  /// The layout's name in FFmpeg.
  std::string name;
  std::uint32_t channels = 0;
};

/// Chooses the layout in which a track is encoded, with at most `most_channels`. Browsers play only the
/// standard layouts of AAC and Opus, so this takes the smallest standard layout that has a position for each
/// of the source's channels, and leaves the other positions silent. If no layout has that, it takes the
/// nearest in size. MP3 and AC-3 mix more channels down to their largest layout, and a lossless codec keeps
/// the source's. The result has zero `channels` if any other codec has no layout for that many.
[[nodiscard]] ChannelLayout layout_for(AudioCodec codec, const AudioTrack& source,
                                       std::uint32_t most_channels);

/// Whether a track already has one of the standard layouts of a lossy codec.
[[nodiscard]] bool has_standard_layout(AudioCodec codec, const AudioTrack& source);

}  // namespace tidepool::pipeline
