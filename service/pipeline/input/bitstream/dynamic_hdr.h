#pragma once

#include <set>

#include "service/pipeline/libav/av.h"

// Detects dynamic (per-scene) HDR metadata, which none of our encoders preserves.
namespace tidepool::pipeline {

inline constexpr const char* dolby_vision = "Dolby Vision";
inline constexpr const char* hdr10_plus = "HDR10+";

/// Returns the kinds of dynamic metadata in a coded frame, by the names above.
[[nodiscard]] std::set<std::string> dynamic_hdr_in(const AVPacket& packet, const AVCodecParameters& codec);
/// Returns the text of the warning that one kind was dropped.
[[nodiscard]] std::string describe_dropped_hdr(const std::string& kind);

/// The Dolby Vision configuration that a container declares.
struct DolbyVision {
  unsigned profile = 0;
  /// The base layer is HDR10, HLG or SDR, so its colours are right without Dolby's processing.
  bool compatible = true;
};
[[nodiscard]] std::optional<DolbyVision> dolby_vision_of(const AVStream& stream);

}  // namespace tidepool::pipeline
