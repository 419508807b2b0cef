#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include <dlfcn.h>

// What differs between the versions of SVT-AV1. It is libavcodec that links the library, so its version is
// known only at run time.
namespace tidepool::codecs::svt {

/// From 2.3 on, `lp` is a level of parallelism from 1 to 6, and the library sizes its buffers by that.
/// Before, it was a number of threads.
[[nodiscard]] inline bool has_levels() {
  const auto version = reinterpret_cast<const char* (*)()>(::dlsym(RTLD_DEFAULT, "svt_av1_get_version"));
  return version == nullptr || ::strverscmp(version(), "v2.3") >= 0;
}

/// The level that the library itself chooses for a machine with so many CPUs.
[[nodiscard]] inline std::uint32_t level_for(std::uint32_t threads) {
  constexpr std::array min_threads{1U, 2U, 3U, 6U, 12U, 24U};
  return std::ranges::count_if(min_threads, [&](std::uint32_t least) { return threads >= least; });
}

/// The value of `lp` that keeps so many threads busy.
[[nodiscard]] inline std::uint32_t parallelism_for(std::uint32_t threads) {
  return has_levels() ? level_for(threads) : threads;
}

}  // namespace tidepool::codecs::svt
