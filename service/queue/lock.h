#pragma once

#include <filesystem>

#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

namespace tidepool::store {

/// Locks `file`, which it creates, until the descriptor is closed or the process dies. It fails at once when
/// another holds the lock; `guarded` says what that one is using.
[[nodiscard]] Result<UniqueFd> lock_file(const std::filesystem::path& file,
                                         const std::filesystem::path& guarded);

}  // namespace tidepool::store
