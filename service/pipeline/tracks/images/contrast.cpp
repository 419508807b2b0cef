#include "service/pipeline/tracks/images/contrast.h"

#include <algorithm>
#include <array>

namespace tidepool::pipeline {
namespace {

constexpr int samples_in_line = 96;
constexpr int sampled_points = samples_in_line * samples_in_line;
using LevelCounts = std::array<int, 256>;

/// The position of a sample in the middle 70% of a row or a column.
int sampled_position(int index, int length, std::uint32_t before, std::uint32_t after) {
  const bool fits = std::int64_t{before} + after < length;
  const int start = fits ? static_cast<int>(before) : 0;
  const int kept = fits ? length - start - static_cast<int>(after) : length;
  return start + static_cast<int>(kept * (0.15 + 0.7 * index / samples_in_line));
}

LevelCounts count_levels(const GstVideoFrame& frame, guint component, const Crop& crop) {
  const GstVideoFormatInfo& format = *frame.info.finfo;
  const auto* data = static_cast<const guint8*>(GST_VIDEO_FRAME_COMP_DATA(&frame, component));
  const guint excess_bits = format.shift[component] + format.depth[component] - 8;
  LevelCounts counts{};
  for (int row = 0; row < samples_in_line; ++row) {
    const std::ptrdiff_t y =
        sampled_position(row, frame.info.height, crop.top, crop.bottom) >> format.h_sub[component];
    for (int column = 0; column < samples_in_line; ++column) {
      const std::ptrdiff_t x =
          sampled_position(column, frame.info.width, crop.left, crop.right) >> format.w_sub[component];
      const guint8* sample =
          data + y * GST_VIDEO_FRAME_COMP_STRIDE(&frame, component) + x * format.pixel_stride[component];
      ++counts[excess_bits > 0 ? (GST_READ_UINT16_LE(sample) >> excess_bits) & 0xffU : *sample];
    }
  }
  return counts;
}

/// The level that `rank` samples are below.
int level_at(const LevelCounts& counts, int rank) {
  int level = 0;
  for (int seen = counts.front(); seen <= rank; seen += counts.at(level)) {
    ++level;
  }
  return level;
}

}  // namespace

FrameContrast contrast_of(const GstVideoFrame& frame, const Crop& crop) {
  // Dust and noise cover less than this, and a line of titles more.
  constexpr int extremes = sampled_points / 200;
  constexpr int black = 16;
  constexpr int white = 235;
  FrameContrast contrast;
  for (guint component = 0; component < std::min(GST_VIDEO_FRAME_N_COMPONENTS(&frame), 3U); ++component) {
    const LevelCounts counts = count_levels(frame, component, crop);
    contrast.spread = std::max(contrast.spread,
                               level_at(counts, sampled_points - 1 - extremes) - level_at(counts, extremes));
    if (component == 0) {
      const int median = level_at(counts, sampled_points / 2);
      contrast.tone = std::max(std::min(median - black, white - median), 0);
    }
  }
  return contrast;
}

}  // namespace tidepool::pipeline
