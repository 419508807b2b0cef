#pragma once

#include <set>

#include "service/pipeline/libav/av.h"

// Closed captions embedded in the video as ATSC A/53 specifies: three-byte triplets of CEA-608 or CEA-708
// data.
namespace tidepool::pipeline {

/// Returns the caption data in a coded frame of MPEG-2, H.264 or HEVC, or an empty view if there is none.
[[nodiscard]] std::string_view caption_data_in(std::string_view frame);

/// Lists the caption services that are active in the data, by their HLS names: `CC1` to `CC4`, `SERVICE1` and
/// so on.
[[nodiscard]] std::set<std::string> caption_services(std::string_view data);

/// Returns an Annex B frame of H.264 or HEVC with the caption data inserted before its first slice.
[[nodiscard]] std::string with_caption_data(std::string_view frame, AVCodecID codec, std::string_view data);

}  // namespace tidepool::pipeline
