#include "service/pipeline/backends/software/memory_model.h"

namespace tidepool::pipeline::software {

Footprint decoder_footprint(std::string_view codec, std::uint32_t width, std::uint32_t height,
                            std::uint32_t bit_depth, std::uint32_t pictures, std::uint32_t threads,
                            std::uint32_t smallest_block) {
  const double area = (width + 32.0) * (height + 32.0);
  // With frame threads, each stores its frame's coefficients between parsing and reconstruction.
  const double coefficients = threads > 1 ? threads * area * (bit_depth > 8 ? 2 : 1) : 0;
  return {codec,
          {{"fixed", mebibyte},
           {"motion vectors", (pictures + 2 * threads) * area * 64 / (smallest_block * smallest_block)},
           {"picture tables", area},
           {"thread tables", threads * area},
           {"coefficients", coefficients},
           {"threads", threads * mebibyte}}};
}

}  // namespace tidepool::pipeline::software
