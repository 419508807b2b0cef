#pragma once

#include "service/pipeline/output/package_format.h"

namespace tidepool::pipeline {

/// The folders that a published manifest's viewers may be playing from: the current one, and then any
/// previous one. `start` is the manifest's first `manifest_start_bytes`. The result is empty for a file that
/// is not a manifest which Tidepool wrote under this name.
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
