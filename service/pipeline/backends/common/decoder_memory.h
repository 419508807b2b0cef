#pragma once

#include "service/pipeline/backends/common/memory_model.h"

namespace tidepool::pipeline {

/// `codec` is one that `leandec` takes, by its name in a `VideoTrack`, and must outlive the result.
/// `pictures` are those that the stream has it keep. The model is of 4:2:0.
[[nodiscard]] Footprint decoder_footprint(std::string_view codec, std::uint32_t width, std::uint32_t height,
                                          std::uint32_t bit_depth, std::uint32_t pictures,
                                          std::uint32_t threads, std::uint32_t smallest_block = 8);

/// What the library holds beside its pictures, which are in a pool.
[[nodiscard]] Bytes decoder_bytes(std::string_view codec, std::uint32_t width, std::uint32_t height,
                                  std::uint32_t bit_depth, std::uint32_t pictures, std::uint32_t threads,
                                  std::uint32_t smallest_block = 8);

}  // namespace tidepool::pipeline
