#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "service/pipeline/output/track.h"

// The text of HLS playlists (RFC 8216).
namespace tidepool::pipeline::hls {

struct Segment {
  Time length;
  Bytes size;
};

/// One track, which has a playlist of its own.
struct HlsVariant {
  const OutputTrack& track;
  /// Begins the names of its files.
  std::string name;
  /// As in RFC 6381. Empty for subtitles.
  std::string codec;
  std::vector<Segment> segments;

  [[nodiscard]] std::string playlist_name() const { return name + ".m3u8"; }
  [[nodiscard]] std::string header_name() const { return name + "-init.mp4"; }
  [[nodiscard]] std::string segment_name(std::size_t index) const;
};

/// The codec's name in RFC 6381, from the initialisation section that was written for it.
[[nodiscard]] std::string codec_name(const AVCodecParameters& codec, std::string_view header);

[[nodiscard]] std::string media_playlist(const HlsVariant& rendition, std::span<const HlsVariant> all);
/// The renditions' files are in `folder`, beside it, whose name needs no escaping.
[[nodiscard]] std::string master_playlist(std::span<const HlsVariant> renditions, std::string_view folder);

}  // namespace tidepool::pipeline::hls
