#pragma once

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/input/loss.h"

namespace tidepool::pipeline {

/// Decides whether a job that has lost these parts of its input succeeds, and writes its warnings. The caller
/// must leave out the losses of tracks that no output takes. `end` is the time at which the input ends, or
/// should end.
[[nodiscard]] Result<std::vector<Warning>> judge_losses(std::vector<Loss> losses, const Job& job,
                                                        const MediaInfo& input, Time end);

}  // namespace tidepool::pipeline
