#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include <tidepool/pool/error.h>

#include "gst-plugin/support/h264_profile.h"

// The lean encoders' settings, and how their defaults are resolved. A job is planned with the same function
// that configures the element.
namespace tidepool::codecs {

enum class EncoderLibrary { x264, x265, svt_av1, vpx_vp9 };

/// x264's preset names. Each of the other libraries maps them to its own scale.
enum class SpeedPreset {
  ultrafast,
  superfast,
  veryfast,
  faster,
  fast,
  medium,
  slow,
  slower,
  veryslow,
  placebo
};

[[nodiscard]] constexpr const char* name_of(SpeedPreset speed) {
  constexpr std::array names{"ultrafast", "superfast", "veryfast", "faster",   "fast",
                             "medium",    "slow",      "slower",   "veryslow", "placebo"};
  return names.at(static_cast<std::size_t>(speed));
}

/// The properties of a lean encoder. An empty one takes the speed preset's default.
struct LeanEncoderSettings {
  SpeedPreset speed = SpeedPreset::medium;
  /// On the library's CRF scale. It applies if there is no bitrate.
  std::optional<double> quality;
  std::optional<std::uint32_t> bitrate_kbps;
  std::optional<std::uint32_t> max_bitrate_kbps;
  bool constant_bitrate = false;
  std::optional<std::uint32_t> lookahead;
  std::optional<std::uint32_t> b_frames;
  std::optional<std::uint32_t> ref_frames;
  std::optional<std::uint32_t> keyframe_interval;
  std::optional<std::uint32_t> threads;
  /// If false, keyframes come only at the interval and on request, and every GOP is closed.
  bool scene_cut = true;
  H264Profile profile = H264Profile::automatic;
  /// The frames that are queued for x264's lookahead thread. With none, it has no such thread.
  std::optional<std::uint32_t> sync_lookahead;
};

struct EncodedFormat {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t bit_depth = 8;
  double frame_rate = 25;
};

struct CpuCounts {
  /// The CPUs that this process may use.
  std::uint32_t usable = 1;
  /// The CPUs that the machine has.
  std::uint32_t online = 1;

  [[nodiscard]] static CpuCounts current();
};

enum class RateMode { quality, vbr, cbr };

/// The settings that a library will run with, after every default has been resolved.
struct EncoderChoices {
  EncoderLibrary library = EncoderLibrary::x264;
  EncodedFormat format;
  SpeedPreset speed = SpeedPreset::medium;
  RateMode mode = RateMode::quality;
  /// Each of these numbers is zero if it does not apply.
  double quality = 0;
  std::uint32_t bitrate_kbps = 0;
  std::uint32_t max_bitrate_kbps = 0;
  std::uint32_t lookahead = 0;
  std::uint32_t b_frames = 0;
  std::uint32_t ref_frames = 0;
  std::uint32_t keyframe_interval = 0;
  std::uint32_t threads = 1;
  /// How many frames x264 or x265 encodes at once.
  std::uint32_t frame_threads = 1;
  /// The length of the queue for x264's lookahead thread. Zero disables that thread.
  std::uint32_t sync_lookahead = 0;
  bool scene_cut = true;
  H264Profile profile = H264Profile::automatic;

  /// The encoder's largest delay from input to output, in frames.
  [[nodiscard]] std::uint32_t delay() const;
};

/// The size of SVT-AV1's mini-GOP. Its lookahead is a whole number of these groups.
inline constexpr std::uint32_t av1_group_frames = 16;

/// Whether a library has configurable B-frames and references, and so outputs frames out of display order.
[[nodiscard]] constexpr bool reorders(EncoderLibrary library) {
  return library == EncoderLibrary::x264 || library == EncoderLibrary::x265;
}

/// Resolves the defaults. Fails with `unsupported_setting` for a setting that the library would reject,
/// ignore or alter. The error's `field` is then that setting's name in a job.
[[nodiscard]] Result<EncoderChoices> choose(EncoderLibrary library, const LeanEncoderSettings& settings,
                                            const EncodedFormat& format,
                                            const CpuCounts& cpus = CpuCounts::current());

}  // namespace tidepool::codecs
