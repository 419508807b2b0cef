#pragma once

#include <cstdint>

namespace tidepool::gst {

inline constexpr std::uint32_t max_dpb_pictures = 16;

/// The most pictures that a decoder keeps for a stream of a level, where 41 is level 4.1, and of a picture
/// size in samples. An unknown level, given as zero, allows `max_dpb_pictures`.
[[nodiscard]] std::uint32_t h264_pictures(std::uint32_t level, std::uint64_t samples);
[[nodiscard]] std::uint32_t hevc_pictures(std::uint32_t level, std::uint64_t samples);

}  // namespace tidepool::gst
