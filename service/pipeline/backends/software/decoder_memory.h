#pragma once

#include "service/pipeline/backends/software/memory_model.h"

namespace tidepool::pipeline::software {

/// What a decoder holds for a 4:2:0 stream, besides its pictures, which are in a pool. `codec` is a name as
/// in `VideoTrack`, and must outlive the result. `pictures` is the size of the stream's decoded picture
/// buffer.
[[nodiscard]] Footprint decoder_footprint(std::string_view codec, std::uint32_t width, std::uint32_t height,
                                          std::uint32_t bit_depth, std::uint32_t pictures,
                                          std::uint32_t threads, std::uint32_t smallest_block = 8);

}  // namespace tidepool::pipeline::software
