#pragma once

#include "service/pipeline/storage/root.h"
#include "service/pipeline/storage/storage.h"

namespace tidepool::pipeline {

/// Files on a mounted filesystem, opened through `root`.
[[nodiscard]] std::shared_ptr<WritableStorage> local_storage(Root root);

}  // namespace tidepool::pipeline
