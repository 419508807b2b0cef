#include <algorithm>
#include <array>
#include <cmath>

#include "service/pipeline/backends/software/memory_model.h"

namespace tidepool::pipeline::software {

std::span<const Coefficient> fitted_coefficients() {
  // `./dev fit` prints these lines.
  static constexpr auto table = std::to_array<Coefficient>({
      {"av1", "fixed", 2.615},
      {"av1", "motion vectors", 0.326},
      {"av1", "picture tables", 3.27},
      {"av1", "thread tables", 0},
      {"av1", "coefficients", 2.614},
      {"av1", "threads", 0.228},
      {"h264", "fixed", 5.477},
      {"h264", "motion vectors", 0.443},
      {"h264", "picture tables", 1.349},
      {"h264", "thread tables", 0.258},
      {"h264", "coefficients", 0.363},
      {"h264", "threads", 1.406},
      {"hevc", "fixed", 5.403},
      {"hevc", "motion vectors", 0.648},
      {"hevc", "picture tables", 4.456},
      {"hevc", "thread tables", 0.293},
      {"hevc", "coefficients", 0.323},
      {"hevc", "threads", 0.934},
      {"libvpx", "fixed", 8.09},
      {"libvpx", "waiting frames", 0.992},
      {"libvpx", "references", 10.332},
      {"libvpx", "picture tables", 58.103},
      {"libvpx", "threads", 6.304},
      {"mpeg2", "fixed", 4.749},
      {"mpeg2", "motion vectors", 0.112},
      {"mpeg2", "picture tables", 0.709},
      {"mpeg2", "thread tables", 0},
      {"mpeg2", "coefficients", 0.069},
      {"mpeg2", "threads", 0.213},
      {"mpeg4", "fixed", 5.076},
      {"mpeg4", "motion vectors", 0.46},
      {"mpeg4", "picture tables", 0},
      {"mpeg4", "thread tables", 0.785},
      {"mpeg4", "coefficients", 0.049},
      {"mpeg4", "threads", 0.271},
      {"svt-av1", "fixed", 18.426},
      {"svt-av1", "waiting frames", 2.178},
      {"svt-av1", "motion tables", 2.056},
      {"svt-av1", "more motion tables", 0.287},
      {"svt-av1", "analysis threads", 0.107},
      {"svt-av1", "references", 2.569},
      {"svt-av1", "filter threads", 11.944},
      {"svt-av1", "pictures being coded", 10.776},
      {"svt-av1", "fine picture tables", 17.477},
      {"svt-av1", "block coders", 7.555},
      {"svt-av1", "10-bit block coders", 0},
      {"svt-av1", "fine block coders", 5.151},
      {"svt-av1", "128x128 block coders", 7.087},
      {"svt-av1-before-2.3", "fixed", 23.544},
      {"svt-av1-before-2.3", "waiting frames", 2.053},
      {"svt-av1-before-2.3", "motion tables", 0.967},
      {"svt-av1-before-2.3", "more motion tables", 1.616},
      {"svt-av1-before-2.3", "analysis threads", 0.547},
      {"svt-av1-before-2.3", "references", 3.824},
      {"svt-av1-before-2.3", "filter threads", 16.057},
      {"svt-av1-before-2.3", "pictures being coded", 4.349},
      {"svt-av1-before-2.3", "fine picture tables", 68.478},
      {"svt-av1-before-2.3", "block coders", 2.718},
      {"svt-av1-before-2.3", "10-bit block coders", 1.77},
      {"svt-av1-before-2.3", "fine block coders", 10.028},
      {"svt-av1-before-2.3", "128x128 block coders", 7.543},
      {"vp8", "fixed", 4.708},
      {"vp8", "motion vectors", 0},
      {"vp8", "picture tables", 0.451},
      {"vp8", "thread tables", 0},
      {"vp8", "coefficients", 0.041},
      {"vp8", "threads", 0.096},
      {"vp9", "fixed", 5.208},
      {"vp9", "motion vectors", 0},
      {"vp9", "picture tables", 0},
      {"vp9", "thread tables", 2.366},
      {"vp9", "coefficients", 2.881},
      {"vp9", "threads", 0.149},
      {"x264", "fixed", 6.89},
      {"x264", "waiting frames", 1.014},
      {"x264", "references", 1.098},
      {"x264", "frames being coded", 1.217},
      {"x264", "picture tables", 2.823},
      {"x264", "rate control", 1.169},
      {"x265", "fixed", 8.085},
      {"x265", "waiting frames", 1.317},
      {"x265", "lookahead tables", 0.901},
      {"x265", "references", 0.98},
      {"x265", "reference tables", 10.529},
      {"x265", "frames being coded", 0},
      {"x265", "threads", 9.286},
      {"x265", "rate control", 1.056},
      {"x265", "threads with 64x64 units", 1.202},
      {"x265", "10-bit threads", 4.153},
      {"x265-before-4", "fixed", 14.957},
      {"x265-before-4", "waiting frames", 1.118},
      {"x265-before-4", "lookahead tables", 1.125},
      {"x265-before-4", "references", 1.579},
      {"x265-before-4", "reference tables", 9.385},
      {"x265-before-4", "frames being coded", 0},
      {"x265-before-4", "threads", 1.727},
      {"x265-before-4", "rate control", 0},
      {"x265-before-4", "threads with 64x64 units", 0},
      {"x265-before-4", "10-bit threads", 0},
  });
  return table;
}

Bytes predict(const Footprint& footprint) {
  const std::span<const Coefficient> table = fitted_coefficients();
  double sum = 0;
  for (const Feature& feature : footprint.features) {
    const auto found = std::ranges::find_if(table, [&](const Coefficient& entry) {
      return entry.model == footprint.model && entry.feature == feature.name;
    });
    sum += feature.bytes * (found == table.end() ? 1 : found->weight);
  }
  return Bytes{static_cast<std::uint64_t>(std::ceil(sum))};
}

}  // namespace tidepool::pipeline::software
