#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gst-plugin/support/h264_profile.h"
#include "gst-plugin/support/va.h"

// The oneVPL encoders' settings, and the memory that follows from them.
namespace tidepool::gst::vpl {

enum class VplCodec { h264, hevc, av1, vp9 };

enum class VplRateControl {
  vbr,
  cbr,
  /// Constant quality, like CRF in software encoders.
  icq,
  /// A constant quantiser.
  cqp,
  /// Constant quality, for as long as that stays within the bitrates.
  qvbr,
};

/// The properties of a oneVPL encoder. The runtime chooses the empty ones.
struct VplSettings {
  VplCodec codec = VplCodec::h264;
  VplRateControl rate_control = VplRateControl::vbr;
  std::uint32_t bitrate_kbps = 4000;
  /// Applies only to `vbr` and `qvbr`.
  std::optional<std::uint32_t> max_bitrate_kbps;
  /// For `icq` and `qvbr`, from 1 to 51; for `cqp`, the codec's quantiser.
  std::uint32_t quality = 23;
  /// From 1, the best, to 7, the fastest.
  std::uint32_t target_usage = 4;
  std::uint32_t async_depth = 4;
  std::uint32_t lookahead = 0;
  std::optional<std::uint32_t> b_frames;
  std::optional<std::uint32_t> ref_frames;
  std::optional<std::uint32_t> keyframe_interval;
  std::optional<bool> low_power;
  codecs::H264Profile profile = codecs::H264Profile::automatic;

  /// The async depth that is passed to the runtime. The element queues the remaining frames itself.
  ///
  /// The runtime's HEVC and AV1 encoders (22.6 to 2026) have at most two frames on the GPU, but allocate a
  /// coded buffer and a reconstructed picture for each step of the async depth. At 4K that wastes up to 60
  /// MiB a step.
  [[nodiscard]] std::uint32_t runtime_depth() const {
    return (codec == VplCodec::hevc || codec == VplCodec::av1) && async_depth > 2 ? 2 : async_depth;
  }

  /// Whether the lookahead uses H.264's LA rate control methods, which need the motion estimator of GPUs
  /// before Arc.
  [[nodiscard]] bool uses_lookahead_methods() const {
    return lookahead > 0 && codec == VplCodec::h264 && !low_power.value_or(false);
  }

  /// Whether the lookahead uses the runtime's EncTools, which codecs/vpl/parameters.h describes.
  [[nodiscard]] bool uses_enc_tools() const {
    return lookahead > 0 && codec != VplCodec::vp9 && !uses_lookahead_methods();
  }

  /// Whether the element must supply each frame's type. With EncTools, the H.264 encoder (22.6 to 26.3)
  /// leaves the types to a tool that distributions do not build, and would encode frames that have none. It
  /// accepts types only in coding order, while its lookahead accepts frames only in display order, so there
  /// can be no B-frames.
  [[nodiscard]] bool needs_frame_types() const { return codec == VplCodec::h264 && uses_enc_tools(); }

  auto operator<=>(const VplSettings&) const = default;
};

class VplSession;

/// The library of a oneVPL runtime.
struct VplRuntimeFile {
  std::string path;
  /// The newest API version that it supports, as `mfxVersion::Version`.
  std::uint32_t api = 0;

  bool operator==(const VplRuntimeFile&) const = default;
};

/// Makes this process's sessions on the display's GPU try `runtime` before they ask the dispatcher, which is
/// slow. It must be the runtime that the dispatcher would lead to. Only the first call for a GPU counts.
void prefer_runtime(const VaDisplay& display, const VplRuntimeFile& runtime);

/// A session with the oneVPL runtime, for querying an encoder's needs without starting one.
struct VplProbe {
  /// Fails with `engine_unavailable` if no runtime supports the display's GPU.
  [[nodiscard]] static Result<VplProbe> open(const VaDisplay& display);
  [[nodiscard]] VplRuntimeFile runtime() const;

  std::shared_ptr<const VplSession> session;
};

/// Returns the most input surfaces that the encoder will hold, including the one being submitted. It
/// allocates nothing on the GPU, and fails if the runtime already knows that it would not honour a setting.
[[nodiscard]] Result<std::uint32_t> surfaces_needed(const VplProbe& probe, const VplSettings& settings,
                                                    const GstVideoInfo& format);

/// The size of H.264's HRD buffer with `vbr`, `qvbr` or `cbr`: two seconds at the peak bitrate, limited by
/// the lowest level that can carry the stream. Each coded buffer on the GPU is at least this large.
struct RateBuffer {
  Bytes size;
  bool limited_by_level = false;
};

[[nodiscard]] RateBuffer h264_rate_buffer(const VplSettings& settings, const GstVideoInfo& format);

}  // namespace tidepool::gst::vpl
