#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "api/cli/batch/batch_file.h"

namespace tidepool::cli {

struct BatchLayout {
  /// Files, folders and URLs.
  std::vector<std::string> inputs;
  std::filesystem::path output_dir;
  /// What replaces a source's extension, such as `.mp4`.
  std::string extension;
  bool overwrite = false;
  /// Overlays and subtitle files, which are protected as sources are.
  std::vector<std::filesystem::path> side_inputs;
};

/// Walks the folders and gives each source an output. No two pending files have the same output, and none of
/// those outputs is a source under any name. It reads no file's content, and fails only with `cancelled`.
[[nodiscard]] Result<std::vector<BatchFile>> list_batch(const BatchLayout& layout,
                                                        const std::stop_token& stop);

}  // namespace tidepool::cli
