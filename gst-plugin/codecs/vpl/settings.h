#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include <gst/video/video.h>

namespace tidepool::gst::vpl {

enum class VplCodec { h264, hevc, av1, vp9 };

enum class VplRateControl {
  vbr,
  cbr,
  /// Constant quality, as CRF is in software encoders.
  icq,
  /// A constant quantiser.
  cqp,
};

/// What is empty is left to the runtime.
struct VplSettings {
  VplCodec codec = VplCodec::h264;
  VplRateControl rate_control = VplRateControl::vbr;
  std::uint32_t bitrate_kbps = 4000;
  /// For `vbr`.
  std::optional<std::uint32_t> max_bitrate_kbps;
  /// For `icq`, from 1 to 51; for `cqp`, the codec's quantiser.
  std::uint32_t quality = 23;
  /// From 1, the best, to 7, the fastest.
  std::uint32_t target_usage = 4;
  std::uint32_t async_depth = 4;
  std::uint32_t lookahead = 0;
  std::optional<std::uint32_t> b_frames;
  std::optional<std::uint32_t> ref_frames;
  std::optional<std::uint32_t> keyframe_interval;
  std::optional<bool> low_power;

  /// The part of the async depth that the runtime is given; the other frames queue in front of it.
  ///
  /// Its HEVC and AV1 encoders (22.6 to 2026) have at most two frames on the GPU, yet allocate a coded buffer
  /// and a reconstructed picture for each step of the async depth. At 4K that is up to 60 MiB a step, never
  /// used.
  [[nodiscard]] std::uint32_t runtime_depth() const {
    return (codec == VplCodec::hevc || codec == VplCodec::av1) && async_depth > 2 ? 2 : async_depth;
  }

  /// Whether the lookahead is that of H.264's own rate controls, which need the motion estimator of GPUs
  /// before Arc.
  [[nodiscard]] bool uses_lookahead_methods() const {
    return lookahead > 0 && codec == VplCodec::h264 && !low_power.value_or(false);
  }

  /// Whether the lookahead is that of enc_tools.h.
  [[nodiscard]] bool uses_enc_tools() const {
    return lookahead > 0 && codec != VplCodec::vp9 && !uses_lookahead_methods();
  }

  /// Whether the runtime must be told each frame's type. With EncTools its H.264 encoder (22.6 to 26.3)
  /// leaves the types to a tool that distributions do not build, and would encode frames that have none. It
  /// takes them from us only in coding order, while its lookahead takes frames only in display order, so
  /// there are no B-frames.
  [[nodiscard]] bool needs_frame_types() const { return codec == VplCodec::h264 && uses_enc_tools(); }

  auto operator<=>(const VplSettings&) const = default;
};

}  // namespace tidepool::gst::vpl
