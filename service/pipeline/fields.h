#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tidepool::pipeline {

/// JSON pointers into a job, for `Error::field`.
inline std::string output_field(std::string_view name, std::size_t output = 0) {
  return "/outputs/" + std::to_string(output) + "/" + std::string{name};
}

inline std::string video_field(std::string_view name, std::size_t output = 0) {
  return output_field("video/", output).append(name);
}

}  // namespace tidepool::pipeline
