#pragma once

#include <span>

#include <tidepool/pipeline/plan.h>

// The models of what the audio's codecs and filters allocate.
namespace tidepool::pipeline {

/// The decoders and encoders that make the outputs' audio.
[[nodiscard]] Bytes audio_codec_bytes(const MediaInfo& input, std::span<const EffectiveOutput> outputs);

/// The codecs, meters and limiters that measure and normalise loudness, without libavfilter itself and the
/// second reader of the input. The result is zero if no output sets its loudness.
[[nodiscard]] Bytes loudness_bytes(const MediaInfo& input, std::span<const EffectiveOutput> outputs);

}  // namespace tidepool::pipeline
