#pragma once

#include <algorithm>
#include <cstdint>

// How the lean filters divide a frame among threads. The elements and a job's plan use the same functions, so
// that they agree.
namespace tidepool::codecs {

/// This bounds the stacks and scratch rows that a plan must count on a machine with many CPUs.
inline constexpr std::uint32_t most_filter_threads = 16;

/// The most threads that work on one frame if a filter's `max-threads` property is `chosen`.
[[nodiscard]] constexpr std::uint32_t filter_threads(std::uint32_t chosen, std::uint32_t cpus) {
  return chosen > 0 ? chosen : std::min(cpus, most_filter_threads);
}

/// A range of luma rows, without `last`.
struct RowRange {
  int first = 0;
  int last = 0;

  [[nodiscard]] int count() const { return last - first; }
};

/// A picture's rows in slices of equal height, except for the last.
class Slicing {
 public:
  /// Slices begin at multiples of this row, where the dither patterns of all planes repeat.
  static constexpr int row_step = 32;

  /// `pixels` is the size of the larger of a filter's input and output, and measures its work.
  Slicing(int rows, std::uint64_t pixels, std::uint32_t threads) : rows_(rows) {
    // A smaller slice takes little longer to filter than a thread takes to wake.
    constexpr std::uint64_t least_pixels = 1U << 17U;
    const auto most = static_cast<int>(std::clamp<std::uint64_t>(pixels / least_pixels, 1, threads));
    const int steps = (rows + row_step - 1) / row_step;
    height_ = (steps + most - 1) / most * row_step;
  }

  [[nodiscard]] unsigned count() const { return (rows_ + height_ - 1) / height_; }
  [[nodiscard]] RowRange operator[](unsigned slice) const {
    const int first = static_cast<int>(slice) * height_;
    return {first, std::min(first + height_, rows_)};
  }

 private:
  int rows_;
  int height_;
};

}  // namespace tidepool::codecs
