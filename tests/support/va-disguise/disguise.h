#pragma once

#include <array>
#include <atomic>
#include <climits>
#include <cstdint>

namespace tidepool::test {

/// What this process has last sent to its VA driver.
struct VaRequests {
  std::atomic<unsigned> quality_level;
  /// A VAProcDeinterlacingType.
  std::atomic<unsigned> deinterlacing;
  /// The pictures that the video processor was given together with an earlier one.
  std::atomic<unsigned> pictures_with_references;
  /// The x, y, width and height of what the video processor reads, and of what it writes.
  using Region = std::array<std::int16_t, 4>;
  std::atomic<Region> source_region;
  std::atomic<Region> output_region;
  /// The pictures that the video processor rotated, and those whose colour description it had to change.
  std::atomic<unsigned> rotated_pictures;
  std::atomic<unsigned> recoloured_pictures;
  /// The pictures that it was asked to tone-map from PQ to BT.709, and the last one's MaxCLL.
  std::atomic<unsigned> tone_mapped_pictures;
  std::atomic<unsigned> max_light_level;
  /// A test sets this to make `vaGetImage` and `vaDeriveImage` fail once so many calls have passed.
  std::atomic<unsigned> images_left = UINT_MAX;
};

}  // namespace tidepool::test

extern "C" tidepool::test::VaRequests* va_requests();
