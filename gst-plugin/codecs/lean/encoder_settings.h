#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace tidepool::codecs {

enum class EncoderLibrary { x264, x265, svt_av1, vpx_vp9 };

/// x264's preset names; each library maps them to its own scale.
enum class SpeedPreset { ultrafast, superfast, veryfast, faster, fast, medium, slow, slower, veryslow, placebo };

[[nodiscard]] constexpr const char* name_of(SpeedPreset speed) {
  constexpr std::array names{"ultrafast", "superfast", "veryfast", "faster",   "fast",
                             "medium",    "slow",      "slower",   "veryslow", "placebo"};
  return names.at(static_cast<std::size_t>(speed));
}

/// The properties of a lean encoder. What is empty is left to the speed.
struct LeanEncoderSettings {
  SpeedPreset speed = SpeedPreset::medium;
  /// On the library's CRF scale. It applies when there is no bitrate.
  std::optional<double> quality;
  std::optional<std::uint32_t> bitrate_kbps;
  std::optional<std::uint32_t> max_bitrate_kbps;
  bool constant_bitrate = false;
  std::optional<std::uint32_t> lookahead;
  std::optional<std::uint32_t> b_frames;
  std::optional<std::uint32_t> ref_frames;
  std::optional<std::uint32_t> keyframe_interval;
  std::optional<std::uint32_t> threads;
  /// Without it, keyframes come only at the interval and on request, and no frame refers across one.
  bool scene_cut = true;
};

}  // namespace tidepool::codecs
