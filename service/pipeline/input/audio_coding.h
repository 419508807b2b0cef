#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

struct AVCodecContext;
struct AVStream;

namespace tidepool::pipeline {

/// What the probe finds out about an audio track beyond the public fields of `AudioTrack`.
struct AudioCoding {
  /// The bits of a sample. Lossy audio has no depth of its own, and counts as 16.
  std::uint32_t bits = 16;
  bool floating_point = false;
  /// FFmpeg's name for the codec's profile, such as `LC`, or empty.
  std::string profile;
  /// The channels of the first frame. A broadcast may have more later.
  std::uint32_t first_channels = 0;
  /// These two are empty if the file does not state them.
  std::optional<std::uint32_t> bitrate_kbps;
  std::optional<std::chrono::nanoseconds> length;

  /// `decoder` has decoded the track's first frame. If it is null, the file's header is believed.
  [[nodiscard]] static AudioCoding of(const AVStream& stream, const AVCodecContext* decoder);
};

}  // namespace tidepool::pipeline
