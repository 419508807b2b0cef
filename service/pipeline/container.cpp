#include "service/pipeline/container.h"

#include <algorithm>
#include <cctype>
#include <string>

namespace tidepool::pipeline {

std::optional<Container> container_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  if (extension == ".mp4" || extension == ".m4v" || extension == ".m4a") {
    return Container::mp4;
  }
  if (extension == ".mov") {
    return Container::mov;
  }
  if (extension == ".mkv" || extension == ".mka") {
    return Container::matroska;
  }
  return std::nullopt;
}

}  // namespace tidepool::pipeline
