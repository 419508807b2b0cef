#pragma once

#include "service/pipeline/output/container.h"
#include "service/pipeline/output/storyboard_layout.h"

namespace tidepool::pipeline {

/// The kind of manifest that a file of this name can be, or null. Only its text tells a storyboard from
/// subtitles.
[[nodiscard]] inline const PackageFormat* package_format_of(const std::filesystem::path& path) {
  const Container* container = container_of(path);
  if (container != nullptr && container->name() == ".vtt") {
    return &storyboard::package_format;
  }
  return container == nullptr ? nullptr : container->package;
}

}  // namespace tidepool::pipeline
