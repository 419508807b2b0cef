#pragma once

#include <atomic>

namespace tidepool::test {

/// What this process has last sent to its VA driver.
struct VaRequests {
  std::atomic<unsigned> quality_level;
  /// A VAProcDeinterlacingType.
  std::atomic<unsigned> deinterlacing;
  /// The pictures that the video processor was given together with an earlier one.
  std::atomic<unsigned> pictures_with_references;
};

}  // namespace tidepool::test

extern "C" tidepool::test::VaRequests* va_requests();
