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
constexpr std::size_t strip = 256;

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
  const std::uint64_t* chroma;
};

/// Maps a strip in three loops, of which the compiler vectorises the first and the last. The second reads the
/// tables with scalar loads, which are faster than the gathers of many CPUs.
class StripMapper {
 public:
  PixelStrip<std::uint16_t> in{};
  PixelStrip<guint8> out{};

  /// `row` is a chroma row, and `count` is in chroma samples.
  void map(LookupTables tables, std::size_t row, std::size_t count) {
    count = std::min(count, strip);
    locate(count);
    look_up(tables, count);
    interpolate(row, count);
  }

 private:
  /// A block has four luma samples, and its chroma is looked up with their mean.
  static constexpr std::size_t mean = 4;
  template <class Value>
  using PerBlock = std::array<Value, strip>;

  /// Cb and Cr are interpolated between the three corners of a lattice triangle.
  void locate(std::size_t count) {
    const auto code = [](std::uint16_t sample) { return std::min<int>(sample, ColourTable::highest_code); };
    for (std::size_t i = 0; i < count; ++i) {
      const int cb = code(in.cb[i]);
      const int cr = code(in.cr[i]);
      const int more = std::max(cb % spacing, cr % spacing);
      const int less = std::min(cb % spacing, cr % spacing);
      weights_[0][i] = spacing - more;
      weights_[1][i] = more - less;
      weights_[2][i] = less;
      middle_[i] = cb % spacing > cr % spacing ? next_cb : next_cr;
      const auto place = [&](std::size_t lookup, int luma) {
        first_[lookup][i] = cb / spacing * next_cb + cr / spacing * next_cr + luma / spacing;
        fractions_[lookup][i] = static_cast<std::uint16_t>(luma % spacing);
        return luma;
      };
      place(mean, (place(0, code(in.luma[0][2 * i])) + place(1, code(in.luma[0][2 * i + 1])) +
                   place(2, code(in.luma[1][2 * i])) + place(3, code(in.luma[1][2 * i + 1])) + 2) /
                      4);
    }
  }

  void look_up(LookupTables tables, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      std::size_t middle = middle_[i];
      // This hides the value from the compiler, which would otherwise vectorise the loop and slow it down.
      asm("" : "+r"(middle));  // NOLINT(hicpp-no-assembler)
      const auto weighted = [&, near = weights_[0][i], next = weights_[1][i],
                             far = weights_[2][i]](const auto* corner) {
        return corner[0] * near + corner[middle] * next + corner[next_cb + next_cr] * far;
      };
      for (std::size_t pixel = 0; pixel < mean; ++pixel) {
        luma_pairs_[pixel][i] = weighted(tables.luma + first_[pixel][i]);
      }
      chroma_pairs_[i] = weighted(tables.chroma + first_[mean][i]);
    }
  }

  void interpolate(std::size_t row, std::size_t count) {
    const auto level = [](std::uint32_t pair, std::uint32_t fraction, std::uint32_t threshold) {
      return static_cast<guint8>(
          ((pair & 0xffff) * (spacing - fraction) + (pair >> 16) * fraction + threshold) >> 12);
    };
    for (std::size_t y = 0; y < 2; ++y) {
      for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t x = 0; x < 2; ++x) {
          out.luma[y][2 * i + x] =
              level(luma_pairs_[2 * y + x][i], fractions_[2 * y + x][i], dither[row % 2 * 2 + y][2 * i + x]);
        }
      }
    }
    for (std::size_t i = 0; i < count; ++i) {
      out.cb[i] =
          level(static_cast<std::uint32_t>(chroma_pairs_[i]), fractions_[mean][i], dither[row % 4][i]);
      out.cr[i] = level(chroma_pairs_[i] >> 32, fractions_[mean][i], dither[row % 4][i]);
    }
  }

  /// The index of the triangle's first corner, and the distance from there to its second.
  std::array<PerBlock<std::uint32_t>, mean + 1> first_{};
  PerBlock<std::uint32_t> middle_{};
  /// The corners' weights, which add up to `spacing`.
  std::array<PerBlock<std::uint32_t>, 3> weights_{};
  /// How far luma lies above its lattice point.
  std::array<PerBlock<std::uint16_t>, mean + 1> fractions_{};
  /// The weighted sums of the table's entries.
  std::array<PerBlock<std::uint32_t>, mean> luma_pairs_{};
  PerBlock<std::uint64_t> chroma_pairs_{};
};

/// If the width or height is odd, the last column or row is duplicated.
void map_rows(LookupTables tables, const GstVideoFrame& from, const GstVideoFrame& to, RowRange rows) {
  constexpr auto width = static_cast<int>(2 * strip);
  StripMapper mapper;
  for (int row = rows.first; row < rows.last; row += 2) {
    const int below = std::min(row + 1, rows.last - 1);
    for (int left = 0; left < from.info.width; left += width) {
      const int pixels = std::min(width, from.info.width - left);
      const std::array<SampleRun, 4> runs{{{0, below, left, pixels},
                                           {0, row, left, pixels},
                                           {1, row / 2, left / 2, (pixels + 1) / 2},
                                           {2, row / 2, left / 2, (pixels + 1) / 2}}};
      for (std::size_t part = 0; part < runs.size(); ++part) {
        read_samples(from, runs[part], mapper.in.parts()[part]);
      }
      for (auto& luma : mapper.in.luma) {
        luma[(pixels - 1) | 1] = luma[pixels - 1];
      }
      run_vectorised([&] { mapper.map(tables, row / 2, (pixels + 1) / 2); });
      for (std::size_t part = 0; part < runs.size(); ++part) {
        write_samples(to, runs[part], mapper.out.parts()[part]);
      }
    }
  }
}

}  // namespace

ColourTable::ColourTable() : luma_(entries), chroma_(entries) {}

void ColourTable::set(unsigned cb_point, unsigned cr_point, Column luma, Column cb, Column cr) {
  const auto sixteenths = [](std::uint16_t value) { return std::min((value + 8U) / 16, 255U * 16); };
  for (unsigned point = 0; point + 1 < points; ++point) {
    const auto pair = [&](Column values) {
      return sixteenths(values[point]) | sixteenths(values[point + 1]) << 16;
    };
    const std::size_t entry = cb_point * next_cb + cr_point * next_cr + point;
    luma_.at(entry) = pair(luma);
    chroma_.at(entry) = pair(cb) | std::uint64_t{pair(cr)} << 32;
  }
}

void ColourTable::convert(const GstVideoFrame& from, GstVideoFrame& to, std::uint32_t threads) const {
  const LookupTables tables{luma_.data(), chroma_.data()};
  // A lookup takes several times as long as a conversion, so smaller slices are worth a thread.
  constexpr std::uint64_t effort = 4;
  const Slicing slicing{from.info.height, effort * from.info.width * from.info.height, threads};
  run_slices(slicing.count(), [&](unsigned slice) { map_rows(tables, from, to, slicing[slice]); });
}

}  // namespace tidepool::codecs
