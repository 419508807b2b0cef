#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include <dlfcn.h>

// The differences between the versions of x265 and SVT-AV1. libavcodec links these libraries, so their
// versions are known only at run time.
namespace tidepool::codecs {

/// From version 4 on, x265 uses more memory at the same settings.
[[nodiscard]] inline bool is_x265_before_4() {
  const auto* version = static_cast<const char* const*>(::dlsym(RTLD_DEFAULT, "x265_version_str"));
  return version != nullptr && ::strverscmp(*version, "4") < 0;
}

namespace svt {

/// From SVT-AV1 2.3 on, `lp` is a level of parallelism from 1 to 6, which also determines the library's
/// buffer counts. In older versions it is a number of threads.
[[nodiscard]] inline bool has_levels() {
  const auto version = reinterpret_cast<const char* (*)()>(::dlsym(RTLD_DEFAULT, "svt_av1_get_version"));
  return version == nullptr || ::strverscmp(version(), "v2.3") >= 0;
}

/// The level that SVT-AV1 would choose on a machine with `threads` CPUs.
[[nodiscard]] inline std::uint32_t level_for(std::uint32_t threads) {
  constexpr std::array min_threads{1U, 2U, 3U, 6U, 12U, 24U};
  return std::ranges::count_if(min_threads, [&](std::uint32_t least) { return threads >= least; });
}

}  // namespace svt
}  // namespace tidepool::codecs
