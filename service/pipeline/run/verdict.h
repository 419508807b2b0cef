#pragma once

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/input/loss.h"

namespace tidepool::pipeline {

/// Decides whether a job that has lost these parts of its input succeeds, and words its warnings. Losses of
/// tracks that no output takes must have been left out. `end` is where the input ends on the timeline, or
/// should.
[[nodiscard]] Result<std::vector<Warning>> judge_losses(std::vector<Loss> losses, const Job& job,
                                                        const MediaInfo& input, Time end);

}  // namespace tidepool::pipeline
