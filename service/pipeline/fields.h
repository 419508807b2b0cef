#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <tidepool/pool/error.h>

namespace tidepool::pipeline {

/// These two make JSON pointers into a job, for `Error::field`.
inline std::string output_field(std::string_view name, std::size_t output = 0) {
  return "/outputs/" + std::to_string(output) + "/" + std::string{name};
}

inline std::string video_field(std::string_view name, std::size_t output = 0) {
  return output_field("video/", output).append(name);
}

/// Identifies an output of a job, or one rendition of it.
struct OutputIndex {
  std::uint32_t output = 0;
  std::optional<std::uint32_t> rendition;

  /// Code that sees only one output's settings reports fields under `/outputs/0`. This rewrites such a field
  /// to point at this output or rendition.
  [[nodiscard]] Error locate(Error error) const {
    const std::string video = video_field("");
    const std::string first = output_field("");
    if (rendition && error.field.starts_with(video)) {
      error.field.replace(0, video.size(),
                          output_field("renditions/" + std::to_string(*rendition) + "/", output));
    } else if (error.field.starts_with(first)) {
      error.field.replace(0, first.size(), output_field("", output));
    }
    return error;
  }
};

}  // namespace tidepool::pipeline
