#pragma once

namespace tidepool::warning {

/// A track is silent or shorter than 0.4 seconds, so it has no loudness to normalise.
inline constexpr const char* loudness_unmeasurable = "loudness_unmeasurable";
/// A track does not reach its loudness within its true-peak limit. The message says what it has.
inline constexpr const char* loudness_missed = "loudness_missed";
/// A lossless codec cannot hold all the bits of the source's samples.
inline constexpr const char* depth_reduced = "depth_reduced";
/// A subtitle file was written without any cue.
inline constexpr const char* no_cues = "no_cues";

}  // namespace tidepool::warning
