#pragma once

#include <filesystem>

#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

namespace tidepool::store {

/// Locks `file`, which it creates, until the descriptor is closed or the process dies. It fails at once when
/// another process holds the lock. `guarded` is the path that the error names.
[[nodiscard]] Result<UniqueFd> lock_file(const std::filesystem::path& file,
                                         const std::filesystem::path& guarded);

}  // namespace tidepool::store
