#include "gst-plugin/codecs/lean/rotation.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "gst-plugin/codecs/lean/samples.h"
#include "gst-plugin/codecs/lean/vectors.h"

namespace tidepool::codecs {
namespace {

/// A rectangle of samples, whose neighbours to the right and below lie these many samples away.
template <class Sample>
struct SampleGrid {
  Sample* origin;
  std::ptrdiff_t across;
  std::ptrdiff_t down;

  [[nodiscard]] Sample* at(int x, int y) const { return origin + x * across + y * down; }
  [[nodiscard]] SampleGrid from(int x, int y) const { return {at(x, y), across, down}; }
  [[nodiscard]] SampleGrid mirrored(int width) const { return {at(width - 1, 0), -across, down}; }
  [[nodiscard]] SampleGrid upside_down(int height) const { return {at(0, height - 1), across, -down}; }
};

template <class Sample>
struct VectorOf;
template <>
struct VectorOf<std::uint8_t> {
  using Type [[gnu::vector_size(16)]] = std::uint8_t;
};
template <>
struct VectorOf<std::uint16_t> {
  using Type [[gnu::vector_size(16)]] = std::uint16_t;
};

/// The side of a square whose rows each fill a vector.
template <class Sample>
constexpr int tile_side = 16 / sizeof(Sample);

/// Interleaves the halves of two vectors that begin at `First`.
template <int First, class Vector, int... Lane>
Vector interleaved(Vector a, Vector b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (First + Lane / 2 + Lane % 2 * sizeof...(Lane))...);
}

/// Rows of `from` and columns of `to` must be contiguous. Each round of interleaving rotates the bits of a
/// sample's index by one place, so as many rounds as a row's index has bits swap rows and columns.
template <class Sample>
void transpose_tile(SampleGrid<const Sample> from, SampleGrid<Sample> to) {
  using Vector = typename VectorOf<Sample>::Type;
  constexpr int side = tile_side<Sample>;
  constexpr std::make_integer_sequence<int, side> lanes;
  std::array<Vector, side> rows;
#pragma GCC unroll 16
  for (int y = 0; y < side; ++y) {
    std::memcpy(&rows[y], from.at(0, y), sizeof(Vector));
  }
#pragma GCC unroll 4
  for (int done = 1; done < side; done *= 2) {
    const std::array<Vector, side> before = rows;
#pragma GCC unroll 8
    for (int y = 0; y < side; y += 2) {
      rows[y] = interleaved<0>(before[y / 2], before[y / 2 + side / 2], lanes);
      rows[y + 1] = interleaved<side / 2>(before[y / 2], before[y / 2 + side / 2], lanes);
    }
  }
#pragma GCC unroll 16
  for (int x = 0; x < side; ++x) {
    std::memcpy(to.at(x, 0), &rows[x], sizeof(Vector));
  }
}

/// `across` is `to.across`. As a constant, it lets the loop be vectorised.
template <class Sample, class Step>
void copy_samples(SampleGrid<const Sample> from, SampleGrid<Sample> to, Step across, int width, int height,
                  guint shift) {
  for (int y = 0; y < height; ++y) {
    const Sample* in = from.at(0, y);
    Sample* out = to.at(0, y);
    for (int x = 0; x < width; ++x) {
      out[x * across] = static_cast<Sample>(in[x] << shift);
    }
  }
}

template <class Sample>
void copy_grid(SampleGrid<const Sample> from, SampleGrid<Sample> to, int width, int height, guint shift) {
  if (to.across == -1) {
    copy_samples(from, to, std::integral_constant<std::ptrdiff_t, -1>{}, width, height, shift);
    return;
  }
  if (to.down == -1) {
    from = from.upside_down(height);
    to = to.upside_down(height);
  }
  constexpr int side = tile_side<Sample>;
  const int tiled_width = width / side * side;
  const int tiled_height = to.down == 1 && shift == 0 ? height / side * side : 0;
  for (int x = 0; x < tiled_width; x += side) {
    for (int y = 0; y < tiled_height; y += side) {
      transpose_tile(from.from(x, y), to.from(x, y));
    }
  }
  if (tiled_width < width) {
    copy_samples(from.from(tiled_width, 0), to.from(tiled_width, 0), to.across, width - tiled_width,
                 tiled_height, shift);
  }
  if (tiled_height < height) {
    copy_samples(from.from(0, tiled_height), to.from(0, tiled_height), to.across, width,
                 height - tiled_height, shift);
  }
}

template <class Sample>
void write_block(const GstVideoFrame& frame, GstVideoOrientationMethod direction, const SampleBlock& block) {
  constexpr auto bytes = static_cast<std::ptrdiff_t>(sizeof(Sample));
  const guint component = block.component;
  // `to` becomes the frame, addressed as the picture before its rotation.
  SampleGrid<Sample> to{reinterpret_cast<Sample*>(first_sample(frame, component)),
                        GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, component) / bytes,
                        GST_VIDEO_FRAME_COMP_STRIDE(&frame, component) / bytes};
  if (direction == GST_VIDEO_ORIENTATION_90R || direction == GST_VIDEO_ORIENTATION_180 ||
      direction == GST_VIDEO_ORIENTATION_HORIZ || direction == GST_VIDEO_ORIENTATION_UR_LL) {
    to = to.mirrored(GST_VIDEO_FRAME_COMP_WIDTH(&frame, component));
  }
  if (direction == GST_VIDEO_ORIENTATION_90L || direction == GST_VIDEO_ORIENTATION_180 ||
      direction == GST_VIDEO_ORIENTATION_VERT || direction == GST_VIDEO_ORIENTATION_UR_LL) {
    to = to.upside_down(GST_VIDEO_FRAME_COMP_HEIGHT(&frame, component));
  }
  if (transposes(direction)) {
    std::swap(to.across, to.down);
  }
  const SampleGrid<const Sample> from{reinterpret_cast<const Sample*>(block.samples), 1,
                                      block.stride / bytes};
  const GstVideoRectangle& area = block.area;
  run_vectorised(
      [&] { copy_grid(from, to.from(area.x, area.y), area.w, area.h, frame.info.finfo->shift[component]); });
}

}  // namespace

bool transposes(GstVideoOrientationMethod direction) {
  return direction == GST_VIDEO_ORIENTATION_90R || direction == GST_VIDEO_ORIENTATION_90L ||
         direction == GST_VIDEO_ORIENTATION_UL_LR || direction == GST_VIDEO_ORIENTATION_UR_LL;
}

void write_rotated(const GstVideoFrame& frame, GstVideoOrientationMethod direction,
                   const SampleBlock& block) {
  if (GST_VIDEO_FRAME_COMP_DEPTH(&frame, block.component) > 8) {
    write_block<std::uint16_t>(frame, direction, block);
  } else {
    write_block<std::uint8_t>(frame, direction, block);
  }
}

}  // namespace tidepool::codecs
