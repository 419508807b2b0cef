#include "gst-plugin/codecs/lean/colour_table.h"

#include <algorithm>
#include <array>

namespace tidepool::codecs {
namespace {

constexpr int spacing = ColourTable::spacing;
constexpr int next_cr = ColourTable::points - 1;
constexpr int next_cb = ColourTable::points * next_cr;
constexpr std::size_t entries = std::size_t{ColourTable::points} * next_cb;

/// Frames are processed in strips that are two rows high and this many chroma samples wide. Fixed-length
/// loops over arrays that cannot overlap let the compiler vectorise.
constexpr std::size_t strip = 32;

template <class Sample>
struct PixelStrip {
  std::array<std::array<Sample, 2 * strip>, 2> luma;
  std::array<Sample, strip> cb;
  std::array<Sample, strip> cr;
};

/// The Bayer dither thresholds for one strip, in 1/4096 of an output level.
constexpr auto dither = [] {
  constexpr std::array<std::array<int, 4>, 4> order{
      {{0, 8, 2, 10}, {12, 4, 14, 6}, {3, 11, 1, 9}, {15, 7, 13, 5}}};
  std::array<std::array<std::uint16_t, 2 * strip>, 4> rows{};
  for (std::size_t y = 0; y < rows.size(); ++y) {
    for (std::size_t x = 0; x < 2 * strip; ++x) {
      rows[y][x] = static_cast<std::uint16_t>(order[y][x % 4] * 256 + 128);
    }
  }
  return rows;
}();

struct LookupTables {
  const std::uint32_t* luma;
  const std::uint32_t* cb;
  const std::uint32_t* cr;
};

/// `row` is a chroma row. The function is always inlined, so that it is compiled for each caller's
/// instruction set.
[[gnu::always_inline]] inline PixelStrip<guint8> map_strip(LookupTables tables,
                                                           const PixelStrip<std::uint16_t>& in,
                                                           std::size_t row) {
  PixelStrip<guint8> out;
  for (std::size_t i = 0; i < strip; ++i) {
    // Cb and Cr are interpolated between the three corners of a lattice triangle. The weights add up to
    // `spacing`.
    const int cb = in.cb[i];
    const int cr = in.cr[i];
    const int more = std::max(cb % spacing, cr % spacing);
    const int less = std::min(cb % spacing, cr % spacing);
    const int first = cb / spacing * next_cb + cr / spacing * next_cr;
    const int middle = cb % spacing > cr % spacing ? next_cb : next_cr;
    const auto level = [&](const std::uint32_t* table, int luma, std::uint32_t threshold) {
      const int at = first + luma / spacing;
      const std::uint32_t pair = table[at] * (spacing - more) + table[at + middle] * (more - less) +
                                 table[at + next_cb + next_cr] * less;
      return static_cast<guint8>(
          ((pair & 0xffff) * (spacing - luma % spacing) + (pair >> 16) * (luma % spacing) + threshold) >> 12);
    };
    const auto pixel = [&](std::size_t y, std::size_t x) {
      out.luma[y][x] = level(tables.luma, in.luma[y][x], dither[row % 2 * 2 + y][x]);
      return in.luma[y][x];
    };
    const int mean = (pixel(0, 2 * i) + pixel(0, 2 * i + 1) + pixel(1, 2 * i) + pixel(1, 2 * i + 1) + 2) / 4;
    out.cb[i] = level(tables.cb, mean, dither[row % 4][i]);
    out.cr[i] = level(tables.cr, mean, dither[row % 4][i]);
  }
  return out;
}

template <class Sample>
Sample* sample_at(const GstVideoFrame& frame, int plane, std::ptrdiff_t row, std::size_t column) {
  return reinterpret_cast<Sample*>(static_cast<guint8*>(frame.data[plane]) + row * frame.info.stride[plane]) +
         column;
}

/// If the width or height is odd, the last column or row is duplicated.
[[gnu::always_inline]] inline void map_frame(LookupTables tables, const GstVideoFrame& from,
                                             GstVideoFrame& to) {
  const auto width = static_cast<std::size_t>(from.info.width);
  PixelStrip<std::uint16_t> in{};
  for (int row = 0; 2 * row < from.info.height; ++row) {
    const std::array rows{2 * row, std::min(2 * row + 1, from.info.height - 1)};
    for (std::size_t left = 0; left < width; left += 2 * strip) {
      const std::size_t pixels = std::min(2 * strip, width - left);
      const auto read = [&](auto& samples, int plane, int y, std::size_t x, std::size_t count) {
        std::transform(
            sample_at<const std::uint16_t>(from, plane, y, x),
            sample_at<const std::uint16_t>(from, plane, y, x + count), samples.begin(),
            [](std::uint16_t code) { return std::min<std::uint16_t>(code, ColourTable::highest_code); });
      };
      for (std::size_t y = 0; y < rows.size(); ++y) {
        read(in.luma[y], 0, rows[y], left, pixels);
        in.luma[y][(pixels - 1) | 1] = in.luma[y][pixels - 1];
      }
      read(in.cb, 1, row, left / 2, (pixels + 1) / 2);
      read(in.cr, 2, row, left / 2, (pixels + 1) / 2);
      const PixelStrip<guint8> out = map_strip(tables, in, row);
      std::copy_n(out.luma[1].begin(), pixels, sample_at<guint8>(to, 0, rows[1], left));
      std::copy_n(out.luma[0].begin(), pixels, sample_at<guint8>(to, 0, rows[0], left));
      std::copy_n(out.cb.begin(), (pixels + 1) / 2, sample_at<guint8>(to, 1, row, left / 2));
      std::copy_n(out.cr.begin(), (pixels + 1) / 2, sample_at<guint8>(to, 2, row, left / 2));
    }
  }
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void map_frame_with_avx2(LookupTables tables, const GstVideoFrame& from,
                                                 GstVideoFrame& to) {
  map_frame(tables, from, to);
}
#endif

}  // namespace

ColourTable::ColourTable() : luma_(entries), cb_(entries), cr_(entries) {}

void ColourTable::set(unsigned cb_point, unsigned cr_point, Column luma, Column cb, Column cr) {
  const auto fill = [&](std::vector<std::uint32_t>& table, Column values) {
    const auto sixteenths = [&](std::size_t point) { return std::min((values[point] + 8U) / 16, 255U * 16); };
    for (unsigned point = 0; point + 1 < points; ++point) {
      table.at(cb_point * next_cb + cr_point * next_cr + point) = sixteenths(point) | sixteenths(point + 1)
                                                                                          << 16;
    }
  };
  fill(luma_, luma);
  fill(cb_, cb);
  fill(cr_, cr);
}

void ColourTable::convert(const GstVideoFrame& from, GstVideoFrame& to) const {
  const LookupTables tables{luma_.data(), cb_.data(), cr_.data()};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    map_frame_with_avx2(tables, from, to);
    return;
  }
#endif
  map_frame(tables, from, to);
}

}  // namespace tidepool::codecs
