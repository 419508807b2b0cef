#pragma once

#include <vector>

#include "service/pipeline/storage/destination.h"
#include "service/pipeline/storage/root.h"

namespace tidepool::pipeline {

/// One destination for each of a job's outputs. Temporary names derive from `run_id`, so that another process
/// can find them, and are random if it is empty.
[[nodiscard]] Result<std::vector<Destination>> destinations_of(const Job& job, const Root& root,
                                                               const std::string& run_id);

/// Calls `recover` of publication.h for one run, with its printed receipt.
[[nodiscard]] Result<bool> recover_run(const Job& job, const Root& root, const std::string& run_id,
                                       const std::string& receipt);

}  // namespace tidepool::pipeline
