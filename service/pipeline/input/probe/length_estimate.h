#pragma once

#include "service/pipeline/input/demux/container_reader.h"
#include "service/pipeline/input/probe/channel_sampler.h"

// Estimates the length of a file for planning. `ContainerReader::analyze` must have been called.
namespace tidepool::pipeline {

struct LengthEstimate {
  /// As in `MediaInfo::duration`.
  std::optional<Time> duration;
  /// Upper estimates for planning: the timeline's length, and how much of it is covered by packets.
  Time span{};
  Time content{};
};

/// If the header declares no plausible duration, this estimates one by sampling the bitrate at several
/// positions. For a transport stream, the sampled audio packets are also passed to `channels`.
[[nodiscard]] Result<LengthEstimate> measure_length(ContainerReader& reader, ChannelSampler& channels);

/// Reads a short input to its end and counts its video packets, each of which gives at most one frame.
/// Returns nothing for an input that has no video, is long enough to fill any encoder's lookahead, or is too
/// large to read quickly.
[[nodiscard]] std::optional<std::uint32_t> count_frames(ContainerReader& reader,
                                                        const LengthEstimate& lengths);

}  // namespace tidepool::pipeline
