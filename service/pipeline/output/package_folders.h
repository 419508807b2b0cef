#pragma once

#include "service/pipeline/output/container.h"
#include "service/pipeline/output/storyboard_layout.h"

namespace tidepool::pipeline {

/// The kind of manifest that a file of this name can be, or null.
[[nodiscard]] inline const PackageFormat* package_format_of(const std::filesystem::path& path) {
  const Container* container = container_of(path);
  if (container != nullptr && container->name() == ".vtt") {
    return &storyboard::package_format;
  }
  return container == nullptr ? nullptr : container->package;
}

/// The folders that a published manifest's viewers may be playing from: the current one, and then any
/// previous one. `start` is the manifest's first `manifest_start_bytes`. The result is empty for a file that
/// is not a manifest which Tidepool wrote under this name.
///
/// The paths start where `manifest` does. They come from the file's text, so the caller must confine them.
[[nodiscard]] inline std::vector<std::filesystem::path> package_folders(const std::filesystem::path& manifest,
                                                                        const std::string& start) {
  const PackageFormat* format = package_format_of(manifest);
  const std::string name = manifest.filename();
  const FolderHistory history = format == nullptr ? FolderHistory{} : format->history_in(start, name);
  std::vector<std::filesystem::path> folders;
  for (const std::string& suffix : history.suffixes) {
    if (history.keeps(suffix)) {
      folders.push_back(beside(Location{manifest}, format->folder_of(name, suffix, history.partners)).text());
    }
  }
  return folders;
}

}  // namespace tidepool::pipeline
