#pragma once

#include <span>
#include <string>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/backends/video_chain.h"

namespace tidepool::pipeline {

/// Describes everything that a job's overheads in one domain depend on, apart from what its pictures show:
/// the installed libraries, the GPU's `driver`, the input's format and the effective settings. Jobs of one
/// kind share a measurement. Picture sizes count only roughly, since a measurement is kept as a ratio.
[[nodiscard]] std::string job_kind(const JobPlan& plan, std::span<const StageOverhead> overheads,
                                   const std::string& driver, const Domain& domain);

}  // namespace tidepool::pipeline
