#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

namespace tidepool::test {

/// Whether FFmpeg lacks a filter or an encoder, and `TIDEPOOL_SKIP_MISSING_ELEMENTS` allows tests to skip it.
inline bool ffmpeg_lacks(const std::string& part) {
  const std::string search = "{ ffmpeg -filters; ffmpeg -encoders; } 2>/dev/null | grep -qw " + part;
  return std::getenv("TIDEPOOL_SKIP_MISSING_ELEMENTS") != nullptr && std::system(search.c_str()) != 0;
}

/// Skips the rest of the test if `arguments` name a filter or an encoder that FFmpeg lacks.
inline void skip_without_ffmpeg_parts(std::string_view arguments) {
  for (const std::string part : {"zscale", "libtheora", "libxvid"}) {
    if (arguments.find(part) != std::string_view::npos && ffmpeg_lacks(part)) {
      [&] { GTEST_SKIP() << "this FFmpeg has no " << part; }();
      // GoogleTest catches this exception, and ends the test with the result that was already reported.
      throw testing::AssertionException{{testing::TestPartResult::kSkip, __FILE__, __LINE__, part.c_str()}};
    }
  }
}

}  // namespace tidepool::test
