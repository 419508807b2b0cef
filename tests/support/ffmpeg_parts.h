#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

namespace tidepool::test {

/// Whether FFmpeg was built without a filter or an encoder, and `TIDEPOOL_SKIP_MISSING_ELEMENTS` excuses
/// that.
inline bool ffmpeg_lacks(const std::string& part) {
  const std::string search = "{ ffmpeg -filters; ffmpeg -encoders; } 2>/dev/null | grep -qw " + part;
  return std::getenv("TIDEPOOL_SKIP_MISSING_ELEMENTS") != nullptr && std::system(search.c_str()) != 0;
}

/// Ends the test as skipped if `arguments` name such a part.
inline void skip_without_ffmpeg_parts(std::string_view arguments) {
  for (const std::string part : {"zscale", "libtheora", "libxvid"}) {
    if (arguments.find(part) != std::string_view::npos && ffmpeg_lacks(part)) {
      [&] { GTEST_SKIP() << "this FFmpeg has no " << part; }();
      // GoogleTest takes this for the end of a test whose outcome has been reported.
      throw testing::AssertionException{{testing::TestPartResult::kSkip, __FILE__, __LINE__, part.c_str()}};
    }
  }
}

}  // namespace tidepool::test
