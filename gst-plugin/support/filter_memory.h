#pragma once

#include <bit>
#include <cstdint>

#include <tidepool/pool/bytes.h>

// The memory that the lean filters use besides their output frames.
namespace tidepool::codecs {

/// The growth of a process when a filter first loads libavfilter and its dependencies. It was measured as 24
/// MiB on Debian 12, and less on Debian 13.
inline constexpr Bytes filter_library_bytes = mib(26);

/// The stack and the allocator's arena of one thread that filters slices.
inline constexpr Bytes filter_thread_bytes = kib(128);

/// The coefficients and the scratch rows of one slice of `leanconvert`. The widths are those before rotation,
/// and `reduction` is the ratio of the heights, rounded up.
[[nodiscard]] constexpr Bytes converter_slice_bytes(std::uint32_t from_width, std::uint32_t to_width,
                                                    std::uint32_t reduction) {
  // The vertical filter's rows are held before and after they are widened to 16 bits, and the horizontal
  // filter works on 32 rows at once.
  const std::uint32_t rows = 2 * std::bit_ceil(4 * reduction) + 32;
  return kib(32) + Bytes{5} * rows * from_width + Bytes{128} * to_width;
}

/// The most that `leantonemap` uses beyond `filter_library_bytes`, at any frame size.
inline constexpr Bytes tone_mapper_bytes = mib(6);

/// The input frames that `leandeinterlace` keeps between calls: the one that it last output, and that frame's
/// two neighbours.
inline constexpr std::uint32_t deinterlacer_held_frames = 3;
/// The frames that `leandeinterlace` allocates outside any pool. If the input's rows are not padded to whole
/// SIMD blocks, it also holds private copies of the input. `leandec` always pads them.
inline constexpr std::uint32_t deinterlacer_own_frames = 1;

}  // namespace tidepool::codecs
