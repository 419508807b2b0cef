#pragma once

#include <tidepool/pool/error.h>

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// Opens a resampler from a frame's format to an encoder's. Every input channel is mixed into the output,
/// except the LFE channel if the output has none. The mix is scaled so that it cannot clip.
[[nodiscard]] Result<AvOwned<SwrContext>> open_resampler(const AVFrame& from, AVCodecContext& to);

/// Turns a negative FFmpeg status into the error "the audio cannot be `done`".
[[nodiscard]] Result<> check_audio(int status, const char* done);

}  // namespace tidepool::pipeline
