#pragma once

#include <map>

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// Finds the widest channel layout of each audio stream in a broadcast, from packets sampled across the file.
/// The start is not enough, because a film in 5.1 often follows announcements in stereo.
class ChannelSampler {
 public:
  void take(const AVStream& stream, const AVPacket& packet);

  /// Returns the widest layout of the stream with that PID, or null if it has no more than `channels`.
  [[nodiscard]] const AVChannelLayout* wider_than(int pid, std::uint32_t channels) const;

 private:
  struct StreamLayouts {
    AvOwned<AVCodecContext> decoder;
    /// The layout of the last frame, and the widest layout that two consecutive frames have had.
    AVChannelLayout last{};
    AVChannelLayout widest{};
  };

  std::map<int, StreamLayouts> streams_;
};

}  // namespace tidepool::pipeline
