#pragma once

#include <vector>

#include "api/cli/options/job_options.h"

/// The library and the service word their messages for JSON. These functions reword them for someone who
/// typed flags: `--allow-truncated` for `allow_truncated`. A message about a job file keeps the names of that
/// file's fields.
namespace tidepool::cli {

/// The code and the JSON pointer in `field` stay as they are. It also applies `explain_existing_output`.
[[nodiscard]] Error in_flag_terms(Error error, const JobOptions& options);
[[nodiscard]] std::vector<Warning> in_flag_terms(std::vector<Warning> warnings, const JobOptions& options);

}  // namespace tidepool::cli
