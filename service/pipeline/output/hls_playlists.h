#pragma once

#include <span>
#include <string>
#include <string_view>

#include "service/pipeline/output/cmaf_track.h"

// The text of HLS playlists (RFC 8216).
namespace tidepool::pipeline::hls {

[[nodiscard]] std::string media_playlist(const CmafTrack& rendition, std::span<const CmafTrack> all);
/// `folder` holds the variants' files and lies beside the master playlist. Its name must need no escaping.
[[nodiscard]] std::string master_playlist(std::span<const CmafTrack> renditions, std::string_view folder);

}  // namespace tidepool::pipeline::hls
