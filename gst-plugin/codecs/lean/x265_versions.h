#pragma once

#include <cstring>

#include <dlfcn.h>

// What differs between the versions of x265. It is libavcodec that links the library, so its version is known
// only at run time.
namespace tidepool::codecs {

/// From version 4 on, it takes more memory at the same settings.
[[nodiscard]] inline bool is_x265_before_4() {
  const auto* version = static_cast<const char* const*>(::dlsym(RTLD_DEFAULT, "x265_version_str"));
  return version != nullptr && ::strverscmp(*version, "4") < 0;
}

}  // namespace tidepool::codecs
