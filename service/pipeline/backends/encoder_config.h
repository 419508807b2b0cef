#pragma once

#include <optional>
#include <string>

#include "service/pipeline/backends/video_chain.h"

namespace tidepool::pipeline {

inline constexpr std::uint32_t default_keyframe_interval = 250;

struct TargetBitrate {
  std::uint32_t kbps = 0;
  RateControl control = RateControl::vbr;
  /// The ceiling of `vbr`.
  std::optional<std::uint32_t> max_kbps;
};

/// The settings of one encoder, on any engine. `of` resolves the defaults that all encoders share, and the
/// encoder's provider then fills in its own. What is still empty after that does not apply to the encoder.
/// The element's properties, its memory model and the job's `effective` all derive from this one value.
struct EncoderConfig {
  Codec codec = Codec::h264;
  Picture picture;
  Speed speed = Speed::medium;
  std::uint32_t keyframe_interval = default_keyframe_interval;
  /// Whether the encoder may add keyframes at scene cuts.
  bool scene_cut = true;
  /// Without a bitrate, the encoder keeps to `quality`, which is on the codec's CRF scale.
  std::optional<TargetBitrate> bitrate;
  std::optional<double> quality;
  std::optional<std::uint32_t> lookahead;
  std::optional<std::uint32_t> async_depth;
  std::optional<std::uint32_t> b_frames;
  std::optional<std::uint32_t> ref_frames;
  std::optional<std::uint32_t> threads;
  std::optional<bool> low_power;

  [[nodiscard]] static EncoderConfig of(const Rendition& rendition);

  /// The settings as a job reports them.
  [[nodiscard]] VideoSettings effective() const;
};

/// An `unsupported_setting` error that names a video setting as its field.
[[nodiscard]] tl::unexpected<Error> refuse(const char* setting, const std::string& why);

}  // namespace tidepool::pipeline
