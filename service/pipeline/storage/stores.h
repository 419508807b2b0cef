#pragma once

#include "service/pipeline/storage/root.h"
#include "service/pipeline/storage/storage.h"

namespace tidepool::pipeline {

/// The store for a location, or null if the root has none for it.
[[nodiscard]] std::shared_ptr<Storage> find_storage(const Root& root, const Location& location);

/// Opens a regular file or a URL for reading. Errors name `/input`. Without a store it fails with
/// `remote_not_allowed`.
[[nodiscard]] Result<std::shared_ptr<Source>> open_input(const Root& root, const std::filesystem::path& path,
                                                         const std::stop_token& stop);

}  // namespace tidepool::pipeline
