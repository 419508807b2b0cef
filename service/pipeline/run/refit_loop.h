#pragma once

#include "service/pipeline/run_context.h"

namespace tidepool::pipeline {

/// Does the work of a `Session` on the calling thread: plans the job, runs it, and runs it again with a
/// larger floor or lower settings for as long as that can help. `options.on_progress` and `context.on_plan`
/// must be set.
[[nodiscard]] Result<Report> run_with_refits(const Job& job, RunOptions options, const RunContext& context);

}  // namespace tidepool::pipeline
