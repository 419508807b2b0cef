#pragma once

#include "service/pipeline/storage/root.h"

namespace tidepool::pipeline {

/// A text that differs once the file at `path` has been written to or replaced, or its permissions have
/// changed. The file is not read. The result is empty if there is no regular file, or if it has changed so
/// recently that another change might get the same time.
[[nodiscard]] std::string file_stamp(const Root& root, const std::filesystem::path& path);

}  // namespace tidepool::pipeline
