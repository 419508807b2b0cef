#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

/// The layout of 360-degree and stereoscopic video.
struct Projection {
  /// The bytes of libavutil's `AVSphericalMapping` and `AVStereo3D`. They are empty for flat video.
  std::string spherical;
  std::string stereo;
  /// The views are side by side or top and bottom, with the left view first. MP4 and WebM can describe no
  /// other arrangement.
  bool plain_stereo = false;
  /// The video is an anaglyph. libavformat 5.1 reads that flag from Matroska but cannot write it.
  bool anaglyph = false;
};

/// What the probe finds out about a video track beyond the public fields of `VideoTrack`.
struct Coding {
  /// GStreamer caps for the stream after parsing, and as the container stores it.
  std::string parsed_caps;
  std::string stored_caps;
  /// The size of HEVC's smallest coding block, which determines the size of the decoder's motion vector
  /// tables. It is 8 for other codecs.
  std::uint32_t smallest_block = 8;
  /// The decoder cannot decode into the pool's frames, so each picture is copied into the pool.
  bool copied = false;
  /// The bitstream crops its pictures at the left or the top.
  bool cropped_at_corner = false;
  /// The container gives a pixel aspect ratio, which is then used instead of the bitstream's.
  bool container_has_aspect = false;
  /// The reference frames that libavcodec may hold beyond `VideoTrack::decoder_frames`; see `SequenceInfo`.
  std::uint32_t extra_references = 0;
  bool bottom_field_first = false;
  /// The stream started as progressive and became interlaced during the job.
  bool interlaced_midway = false;
  /// The alpha channel is coded as a second bitstream, as in WebM.
  bool separate_alpha = false;
  /// The crop that the container specifies, before any rotation. The decoder applies the bitstream's own
  /// cropping.
  Crop crop;
  Projection projection;
  /// The timecode of the first frame according to the bitstream, or empty.
  std::string timecode;
  /// The kinds of dynamic HDR metadata, as `dynamic_hdr_in` names them.
  std::set<std::string> dynamic_hdr;
  /// The Dolby Vision profile, if the pictures have wrong colours without Dolby's processing.
  std::optional<unsigned> dolby_only_profile;
};

/// Returns default values for a track that did not come from a probe.
[[nodiscard]] inline const Coding& coding_of(const VideoTrack& track) {
  static const Coding unknown;
  return track.coding ? *track.coding : unknown;
}

}  // namespace tidepool::pipeline
