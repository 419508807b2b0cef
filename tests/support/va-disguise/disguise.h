#pragma once

#include <array>
#include <atomic>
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
};

}  // namespace tidepool::test

extern "C" tidepool::test::VaRequests* va_requests();
