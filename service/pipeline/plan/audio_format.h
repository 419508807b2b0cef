#pragma once

#include <string>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/input/audio_coding.h"
#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// How libavcodec encodes a track. Equal formats make equal packets of equal samples.
struct AudioFormat {
  /// The name of libavcodec's encoder.
  std::string encoder;
  AVSampleFormat samples = AV_SAMPLE_FMT_NONE;
  /// The bits that a lossless codec stores of each sample, and zero for a lossy one.
  std::uint32_t bits = 0;
  /// As in `ChannelLayout`.
  std::string layout;
  std::uint32_t sample_rate = 0;
  std::uint32_t bitrate_kbps = 0;
  AvOptions options;

  /// The same signal as floating-point PCM.
  [[nodiscard]] AudioFormat uncompressed() const {
    return {"pcm_f32le", AV_SAMPLE_FMT_FLT, 32, layout, sample_rate};
  }
  bool operator==(const AudioFormat&) const = default;
};

/// The samples in a packet of PCM, which has no frames of its own.
inline constexpr int pcm_frame_samples = 1024;

/// Returns default values for an input that did not come from a probe.
[[nodiscard]] AudioCoding coding_of(const MediaInfo& input, const AudioTrack& track);

/// `audio` is not a copy.
[[nodiscard]] AudioFormat format_of(const MediaInfo& input, const EffectiveAudio& audio);
/// The fewest samples that the encoder puts into a packet.
[[nodiscard]] int frame_samples_of(const EffectiveAudio& audio);

}  // namespace tidepool::pipeline
