#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

/// The pixels that are cut from each side of the decoded picture, before it is turned.
struct Crop {
  std::uint32_t left = 0;
  std::uint32_t top = 0;
  std::uint32_t right = 0;
  std::uint32_t bottom = 0;

  bool operator==(const Crop&) const = default;
};

/// How a picture is to be spread around the viewer, or between the two eyes.
struct Projection {
  /// The bytes of libavutil's `AVSphericalMapping` and `AVStereo3D`. They are empty for flat video.
  std::string spherical;
  std::string stereo;
  /// The views are side by side or one above the other, with the left one first. MP4 and WebM can say no
  /// more.
  bool plain_stereo = false;
  /// The views are in different colours, which libavformat 5.1 reads from Matroska but cannot write.
  bool anaglyph = false;
};

/// What the probe learns of a video track beyond what `VideoTrack` shows.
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
  /// The references that libavcodec may hold beyond `VideoTrack::decoder_frames`, as in `SequenceFacts`.
  std::uint32_t extra_references = 0;
  bool bottom_field_first = false;
  /// The stream began as progressive, and has turned interlaced while its job runs.
  bool interlaced_midway = false;
  /// The alpha channel is a second stream beside the first, as in WebM.
  bool separate_alpha = false;
  /// What the container says to cut off. The stream's own cropping is the decoder's work.
  Crop crop;
  Projection projection;
  /// The timecode that the video itself states for its first frame; empty if there is none.
  std::string timecode;
  /// As `dynamic_hdr_in` names them.
  std::set<std::string> dynamic_hdr;
  /// The profile of Dolby Vision, if the pictures have the wrong colours without Dolby's processing.
  std::optional<unsigned> dolby_only_profile;
};

/// The defaults for a track that no probe has described.
[[nodiscard]] inline const Coding& coding_of(const VideoTrack& track) {
  static const Coding unknown;
  return track.coding ? *track.coding : unknown;
}

}  // namespace tidepool::pipeline
