#pragma once

#include <chrono>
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

/// What the packets of a video show about copying it. They are measured only for a job that may copy.
struct BitstreamStats {
  /// Whether the packets were measured, and whether the sizes and keyframes are those of the whole video.
  bool done = false;
  bool complete = false;

  /// The most frames that are stored before a frame and shown after it, and the longest run of such frames.
  std::uint32_t reorder_depth = 0;
  std::uint32_t longest_reordered_run = 0;
  /// The frames are reordered, but their timestamps rise in the order that they are stored.
  bool timed_in_stored_order = false;
  /// The container's decoding times go back, or run so far ahead of the presentation times that a player of a
  /// stream would give up.
  bool has_bad_decoding_times = false;
  /// An AVI gets empty chunks while an encoder with B-frames delays its first frames. They are not a pause.
  std::chrono::nanoseconds start_delay{};
  /// An edit list begins between keyframes, so it hides the first frames.
  bool starts_hidden = false;
  bool has_open_gops = false;
  bool has_damage = false;
  /// See `NalRepackager`.
  bool sets_change = false;
  bool sequence_changes = false;

  Bytes largest_packet;
  /// In bits a second. The peak is that of any two seconds.
  double average_bitrate = 0;
  double peak_bitrate = 0;
  /// The highest frame rate of any 17 frames in a row, or zero for a shorter video.
  double peak_frame_rate = 0;
  /// The longest GOP, in frames and in time.
  std::uint64_t longest_gop = 0;
  std::chrono::nanoseconds longest_gop_time{};
  /// The frames in each GOP but the last, which has no more. It is empty if they differ, and zero if there is
  /// only one GOP.
  std::optional<std::uint64_t> even_gop;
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
  /// See `SequenceInfo`. A stream that changes midway keeps its first value, as its decoder keeps its
  /// threads.
  std::uint32_t wavefronts = 0;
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
  /// The container has a Dolby Vision configuration record.
  bool has_dolby_record = false;
  /// The profile as GStreamer's parser names it, or empty.
  std::string profile;
  /// The bitstream's own pixel aspect ratio.
  Fraction coded_aspect;
  /// The bitstream specifies its colorimetry, which is then used instead of the container's.
  bool has_coded_colour = false;
  /// The pixels are indexes into a palette that the container holds.
  bool has_palette = false;
  /// An edit list joins several parts of the track.
  bool has_cuts = false;
  BitstreamStats stats;
};

/// Returns default values for a track that did not come from a probe.
[[nodiscard]] inline const Coding& coding_of(const VideoTrack& track) {
  static const Coding unknown;
  return track.coding ? *track.coding : unknown;
}

[[nodiscard]] inline const BitstreamStats& stats_of(const VideoTrack& track) {
  return coding_of(track).stats;
}

}  // namespace tidepool::pipeline
