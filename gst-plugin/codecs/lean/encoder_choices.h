#pragma once

#include <tidepool/pool/error.h>

#include "gst-plugin/codecs/lean/encoder_settings.h"

namespace tidepool::codecs {

struct EncodedFormat {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t bit_depth = 8;
  double frame_rate = 25;
};

struct CpuCounts {
  /// Those that the process may use, and those that the machine has.
  std::uint32_t usable = 1;
  std::uint32_t online = 1;

  [[nodiscard]] static CpuCounts current();
};

enum class RateMode { quality, vbr, cbr };

/// Everything that a library will do, with no default left open.
struct EncoderChoices {
  EncoderLibrary library = EncoderLibrary::x264;
  EncodedFormat format;
  SpeedPreset speed = SpeedPreset::medium;
  RateMode mode = RateMode::quality;
  /// Each is zero where it does not apply.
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
  /// The frames that wait for x264's lookahead thread. With none, it has no such thread.
  std::uint32_t sync_lookahead = 0;
  bool scene_cut = true;

  /// The most frames that go in after one before it comes out.
  [[nodiscard]] std::uint32_t delay() const;
};

/// SVT-AV1 codes groups of this many frames, and looks ahead by whole groups.
inline constexpr std::uint32_t av1_group_frames = 16;

/// Whether it has B-frames and a choice of references, and so puts frames out in another order.
[[nodiscard]] constexpr bool reorders(EncoderLibrary library) {
  return library == EncoderLibrary::x264 || library == EncoderLibrary::x265;
}

/// Fills in the defaults. What the library would reject, ignore or alter fails with `unsupported_setting`,
/// whose `field` is the setting's name in a job.
[[nodiscard]] Result<EncoderChoices> choose(EncoderLibrary library, const LeanEncoderSettings& settings,
                                            const EncodedFormat& format, const CpuCounts& cpus = CpuCounts::current());

}  // namespace tidepool::codecs
