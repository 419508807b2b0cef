#pragma once

#include "service/pipeline/storage/root.h"
#include "service/pipeline/storage/storage.h"

// Chooses the store for a location. Both calls fail with `remote_not_allowed` if the root has none for it.
namespace tidepool::pipeline {

/// Opens a regular file or a URL for reading. Errors name `/input`.
[[nodiscard]] Result<std::shared_ptr<Source>> open_input(const Root& root, const std::filesystem::path& path,
                                                         const std::stop_token& stop);

/// Errors name the path of the output at `index`.
[[nodiscard]] Result<std::shared_ptr<WritableStorage>> storage_for_output(const Root& root,
                                                                          const Location& output,
                                                                          std::size_t index);

}  // namespace tidepool::pipeline
