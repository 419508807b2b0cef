#pragma once

#include "service/pipeline/storage/root.h"
#include "service/pipeline/storage/storage.h"

namespace tidepool::pipeline {

/// Files on a mounted filesystem, opened through `root`.
[[nodiscard]] std::shared_ptr<WritableStorage> local_storage(Root root);

/// Commits by renaming, and creates missing folders. An output that has replaced a file cannot be rolled
/// back. The process may be killed at any instant, and a later transaction goes on from there.
[[nodiscard]] std::unique_ptr<Transaction> local_transaction(const Root& root,
                                                             std::vector<StagedOutput> outputs);

}  // namespace tidepool::pipeline
