#pragma once

#include "service/pipeline/input/channel_sampler.h"
#include "service/pipeline/input/reader.h"

// Finds the duration of an input. `ContainerReader::analyze` must have been called.
namespace tidepool::pipeline {

/// Returns the duration that the header declares, or nothing if libavformat could only estimate it.
[[nodiscard]] std::optional<Time> declared_length(const Reader& reader);

struct Lengths {
  /// As in `MediaInfo::duration`.
  std::optional<Time> duration;
  /// Upper estimates for planning: the timeline's length, and how much of it is covered by packets.
  Time span{};
  Time content{};
};

/// If the header declares no plausible duration, this estimates one by sampling the bitrate at several
/// positions. For a transport stream, the sampled audio packets are also passed to `channels`.
[[nodiscard]] Result<Lengths> measure_length(Reader& reader, ChannelSampler& channels);

/// Reads a short input to its end and counts its video packets, each of which gives at most one frame.
/// Returns nothing for an input that has no video, is long enough to fill any encoder's lookahead, or is too
/// large to read quickly.
[[nodiscard]] std::optional<std::uint32_t> count_frames(Reader& reader, const Lengths& lengths);

/// Fails with `input_truncated` if so many bytes are missing that the job would fail after decoding the rest.
[[nodiscard]] Result<> check_truncation(const Reader& reader);

}  // namespace tidepool::pipeline
