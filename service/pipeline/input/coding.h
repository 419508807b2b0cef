#pragma once

#include <cstdint>
#include <string>

#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

/// What the probe learns of a video track that only its decoding depends on.
struct Coding {
  /// GStreamer's caps for the stream once it is parsed, and as the file packages it.
  std::string parsed_caps;
  std::string stored_caps;
  /// The side of HEVC's smallest coding block, by which its decoder sizes motion tables. 8 for other codecs.
  std::uint32_t smallest_block = 8;
  /// Its decoder draws into pictures of its own, which are copied into the pool.
  bool copied = false;
  /// Pictures are cropped at the left or the top.
  bool cropped_at_corner = false;
  /// The container states the pixel aspect, which then counts over the stream's.
  bool container_states_aspect = false;
};

/// The defaults for a track that no probe has described.
[[nodiscard]] inline const Coding& coding_of(const VideoTrack& track) {
  static const Coding unknown;
  return track.coding ? *track.coding : unknown;
}

}  // namespace tidepool::pipeline
