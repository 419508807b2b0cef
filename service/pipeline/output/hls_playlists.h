#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/pipeline/output/segmenter.h"

// The text of HLS playlists (RFC 8216).
namespace tidepool::pipeline::hls {

/// One track, which has a playlist of its own.
struct HlsVariant {
  const OutputTrack* track;
  /// The prefix of its file names.
  std::string name;
  /// As in RFC 6381. Empty for subtitles.
  std::string codec;
  std::vector<MediaSegment> segments;

  [[nodiscard]] std::string playlist_name() const { return name + ".m3u8"; }
  [[nodiscard]] std::string init_name() const { return name + "-init.mp4"; }
  [[nodiscard]] std::string segment_name(std::size_t index) const;
};

[[nodiscard]] std::string media_playlist(const HlsVariant& rendition, std::span<const HlsVariant> all);
/// `folder` holds the variants' files and lies beside the master playlist. Its name must need no escaping.
[[nodiscard]] std::string master_playlist(std::span<const HlsVariant> renditions, std::string_view folder);

}  // namespace tidepool::pipeline::hls
