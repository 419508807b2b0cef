#pragma once

#include <string>
#include <vector>

#include <link.h>

namespace tidepool::pipeline {

/// The paths of the shared libraries that this process has loaded at present.
[[nodiscard]] inline std::vector<std::string> loaded_libraries() {
  std::vector<std::string> paths;
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) noexcept {
        // The program and the kernel's vDSO have no path here.
        if (std::string_view{library->dlpi_name}.find('/') != std::string_view::npos) {
          static_cast<decltype(paths)*>(found)->emplace_back(library->dlpi_name);
        }
        return 0;
      },
      &paths);
  return paths;
}

/// Identifies the builds of this library, GStreamer, FFmpeg and the codecs.
[[nodiscard]] const std::string& media_library_builds();

}  // namespace tidepool::pipeline
