#pragma once

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// Whether a keyframe of an Annex B stream depends on parameter sets that came with an earlier packet.
[[nodiscard]] bool needs_earlier_parameter_sets(const AVPacket& keyframe, const AVCodecParameters& codec);

/// Keeps the headers that came with skipped video packets, since the packets after them may need those.
class SkippedHeaders {
 public:
  void collect(const AVPacket& skipped, const AVCodecParameters& codec);
  /// Adds the headers that the packet lacks, which may replace it, and forgets them.
  void move_to(Packet& packet, const AVCodecParameters& codec);

 private:
  std::string extradata_;
  /// The latest parameter sets of an Annex B stream, unless they are those of the stream's extradata.
  std::string parameter_sets_;
};

}  // namespace tidepool::pipeline
