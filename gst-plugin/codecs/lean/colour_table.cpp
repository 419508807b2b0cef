#include "gst-plugin/codecs/lean/colour_table.h"

#include <algorithm>
#include <array>

#include "gst-plugin/codecs/lean/samples.h"
#include "gst-plugin/codecs/lean/slice_threads.h"
#include "gst-plugin/codecs/lean/vectors.h"
#include "gst-plugin/support/slicing.h"

namespace tidepool::codecs {
namespace {

constexpr int spacing = ColourTable::spacing;
constexpr int next_cr = ColourTable::points - 1;
constexpr int next_cb = ColourTable::points * next_cr;
constexpr std::size_t entries = std::size_t{ColourTable::points} * next_cb;

/// Frames are processed in strips that are two rows high and at most this many chroma samples wide.
constexpr std::size_t strip = 512;

template <class Sample>
struct PixelStrip {
  std::array<std::array<Sample, 2 * strip>, 2> luma;
  std::array<Sample, strip> cb;
  std::array<Sample, strip> cr;

  /// The lower luma row comes first, so that it is overwritten if both rows are the frame's last.
  [[nodiscard]] std::array<Sample*, 4> parts() {
    return {luma[1].data(), luma[0].data(), cb.data(), cr.data()};
  }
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

/// `row` is a chroma row, and `count` is in chroma samples. The compiler vectorises the loop only if it knows
/// that the output overlaps nothing.
void map_strip(LookupTables tables, const PixelStrip<std::uint16_t>& in, std::size_t row, std::size_t count,
               PixelStrip<guint8>& __restrict out) {
  const auto code = [](std::uint16_t sample) { return std::min<int>(sample, ColourTable::highest_code); };
  for (std::size_t i = 0; i < count; ++i) {
    // Cb and Cr are interpolated between the three corners of a lattice triangle. The weights add up to
    // `spacing`.
    const int cb = code(in.cb[i]);
    const int cr = code(in.cr[i]);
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
      out.luma[y][x] = level(tables.luma, code(in.luma[y][x]), dither[row % 2 * 2 + y][x]);
      return code(in.luma[y][x]);
    };
    const int mean = (pixel(0, 2 * i) + pixel(0, 2 * i + 1) + pixel(1, 2 * i) + pixel(1, 2 * i + 1) + 2) / 4;
    out.cb[i] = level(tables.cb, mean, dither[row % 4][i]);
    out.cr[i] = level(tables.cr, mean, dither[row % 4][i]);
  }
}

/// If the width or height is odd, the last column or row is duplicated.
void map_rows(LookupTables tables, const GstVideoFrame& from, const GstVideoFrame& to, RowRange rows) {
  constexpr auto width = static_cast<int>(2 * strip);
  PixelStrip<std::uint16_t> in{};
  PixelStrip<guint8> out;
  for (int row = rows.first; row < rows.last; row += 2) {
    const int below = std::min(row + 1, rows.last - 1);
    for (int left = 0; left < from.info.width; left += width) {
      const int pixels = std::min(width, from.info.width - left);
      const std::array<SampleRun, 4> runs{{{0, below, left, pixels},
                                           {0, row, left, pixels},
                                           {1, row / 2, left / 2, (pixels + 1) / 2},
                                           {2, row / 2, left / 2, (pixels + 1) / 2}}};
      for (std::size_t part = 0; part < runs.size(); ++part) {
        read_samples(from, runs[part], in.parts()[part]);
      }
      for (auto& luma : in.luma) {
        luma[(pixels - 1) | 1] = luma[pixels - 1];
      }
      run_vectorised([&] { map_strip(tables, in, row / 2, (pixels + 1) / 2, out); });
      for (std::size_t part = 0; part < runs.size(); ++part) {
        write_samples(to, runs[part], out.parts()[part]);
      }
    }
  }
}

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

void ColourTable::convert(const GstVideoFrame& from, GstVideoFrame& to, std::uint32_t threads) const {
  const LookupTables tables{luma_.data(), cb_.data(), cr_.data()};
  // A lookup takes several times as long as a conversion, so smaller slices are worth a thread.
  constexpr std::uint64_t effort = 4;
  const Slicing slicing{from.info.height, effort * from.info.width * from.info.height, threads};
  run_slices(slicing.count(), [&](unsigned slice) { map_rows(tables, from, to, slicing[slice]); });
}

}  // namespace tidepool::codecs
