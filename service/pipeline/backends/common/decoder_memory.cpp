#include "service/pipeline/backends/common/decoder_memory.h"

namespace tidepool::pipeline {

Footprint decoder_footprint(std::string_view codec, std::uint32_t width, std::uint32_t height,
                            std::uint32_t bit_depth, std::uint32_t pictures, std::uint32_t threads,
                            std::uint32_t smallest_block) {
  constexpr double mebibyte = 1 << 20;
  const double area = (width + 32.0) * (height + 32.0);
  // Threads that each have a frame in hand store its coefficients between parsing and drawing it.
  const double coefficients = threads > 1 ? threads * area * (bit_depth > 8 ? 2 : 1) : 0;
  return {codec,
          {{"fixed", mebibyte},
           {"motion vectors", (pictures + 2 * threads) * area * 64 / (smallest_block * smallest_block)},
           {"picture tables", area},
           {"thread tables", threads * area},
           {"coefficients", coefficients},
           {"threads", threads * mebibyte}}};
}

Bytes decoder_bytes(std::string_view codec, std::uint32_t width, std::uint32_t height,
                    std::uint32_t bit_depth, std::uint32_t pictures, std::uint32_t threads,
                    std::uint32_t smallest_block) {
  return predict(decoder_footprint(codec, width, height, bit_depth, pictures, threads, smallest_block));
}

}  // namespace tidepool::pipeline
