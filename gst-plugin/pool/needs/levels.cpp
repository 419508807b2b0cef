#include <algorithm>
#include <array>
#include <utility>

#include "gst-plugin/support/decoder_needs.h"

namespace tidepool::gst {

// H.264, table A-1: MaxDpbMbs.
std::uint32_t h264_pictures(std::uint32_t level, std::uint64_t samples) {
  constexpr std::array<std::pair<std::uint32_t, std::uint64_t>, 12> limits{{{10, 396},
                                                                            {11, 900},
                                                                            {20, 2376},
                                                                            {21, 4752},
                                                                            {30, 8100},
                                                                            {31, 18000},
                                                                            {32, 20480},
                                                                            {41, 32768},
                                                                            {42, 34816},
                                                                            {50, 110400},
                                                                            {52, 184320},
                                                                            {62, 696320}}};
  const auto* limit = std::ranges::find_if(limits, [&](const auto& entry) { return entry.first >= level; });
  if (level == 0 || samples == 0 || limit == limits.end()) {
    return max_dpb_pictures;
  }
  return static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(limit->second * 256 / samples, 1, max_dpb_pictures));
}

// H.265, annex A.4.2: MaxDpbSize. Below level 4, frames are small enough to assume the worst case.
std::uint32_t hevc_pictures(std::uint32_t level, std::uint64_t samples) {
  const std::uint32_t major = level / 10;
  if (major < 4 || major > 6) {
    return max_dpb_pictures;
  }
  const std::uint64_t max_samples = std::uint64_t{2'228'224} << (2 * (major - 4));
  if (samples <= max_samples / 4) {
    return max_dpb_pictures;
  }
  if (samples <= max_samples / 2) {
    return 12;
  }
  return samples <= max_samples * 3 / 4 ? 8 : 6;
}

}  // namespace tidepool::gst
