#pragma once

#include "service/pipeline/input/channel_sampler.h"
#include "service/pipeline/input/reader.h"

// How long an input is. The reader must have studied the file.
namespace tidepool::pipeline {

/// The length that the header states. It is empty where libavformat could only estimate one.
[[nodiscard]] std::optional<Time> declared_length(const Reader& reader);

struct Lengths {
  /// As in `MediaInfo::duration`.
  std::optional<Time> duration;
  /// Generous estimates, for planning: how long the timeline is, and how much of it has packets.
  Time span{};
  Time content{};
};

/// Where the header states no length that can be believed, this samples the bitrate at several places. In a
/// transport stream, `channels` is shown those packets too.
[[nodiscard]] Result<Lengths> measure_length(Reader& reader, ChannelSampler& channels);

/// Reads a short input to its end, and counts its packets of video, each of which gives one frame at most.
/// Empty for an input that is long enough to fill any encoder's lookahead, or too large to read at once.
[[nodiscard]] std::optional<std::uint32_t> count_frames(Reader& reader, const Lengths& lengths);

/// Fails with `input_truncated` when so many bytes are missing that there is no need to decode the rest.
[[nodiscard]] Result<> check_truncation(const Reader& reader);

}  // namespace tidepool::pipeline
