#pragma once

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/output/container.h"

namespace tidepool::pipeline {

/// Completes the sample rate and the bitrate of a track whose codec and channels are chosen. `audio` comes
/// with the source's sample rate and the job's bitrate, if it has one. An error names the first output.
[[nodiscard]] Result<EffectiveAudio> with_audio_rates(EffectiveAudio audio, const Container& container);

}  // namespace tidepool::pipeline
