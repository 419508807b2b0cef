#pragma once

#include <gst/gst.h>

#include "service/pipeline/libav/av.h"

// Reads the headers at the start of a coded frame. Timecodes have the form `HH:MM:SS:FF`. Encoders without a
// timecode count from zero, so a timecode of zero is returned as an empty string.
namespace tidepool::pipeline {

struct SequenceInfo {
  /// The size of the decoded picture buffer, in pictures.
  std::uint32_t pictures = 0;
  /// Pictures may be coded as fields. GStreamer's parser does not always report this.
  bool fields = false;
  /// The size of the smallest coding block, if the stream specifies one.
  std::uint32_t smallest_block = 8;
  /// GStreamer's parser reports the range only if the stream has a complete colour description.
  bool full_range = false;
  /// `chroma_sample_loc_type_top_field`, which GStreamer's parser does not report.
  std::uint32_t chroma_location = 0;
  /// Pictures are cropped at the left or the top.
  bool cropped_at_corner = false;
  /// An H.264 stream may omit its reorder depth. libavcodec then delays as many frames as the picture buffer
  /// holds, and keeps this many reference frames in addition.
  std::uint32_t extra_references = 0;
  /// The first timecode in the SEI messages. GStreamer's parser reports it with half the frame number.
  std::optional<std::string> timecode;
  /// How many wavefronts the first slice of an HEVC picture has, which threads can decode side by side.
  std::uint32_t wavefronts = 0;
};

/// Parses the SPS in an Annex B frame of `h264` or `hevc`. Returns nothing if the frame has no valid SPS.
[[nodiscard]] std::optional<SequenceInfo> read_sequence(const std::string& codec, GstBuffer* frame);

/// Returns the timecode of the first decodable frame from this MPEG-1 or MPEG-2 packet on, or nothing if the
/// packet does not start a GOP.
[[nodiscard]] std::optional<std::string> gop_timecode(const AVPacket& packet, AVRational frame_rate);

/// Whether an MPEG-2 sequence extension allows interlaced pictures. Film on a DVD does, although its first
/// frame is progressive.
[[nodiscard]] bool may_have_fields(const AVCodecParameters& codec);
/// Reads the field order from an H.264 frame that has its parameter sets. h264parse does not report it.
[[nodiscard]] bool has_bottom_field_first(GstBuffer* frame);

}  // namespace tidepool::pipeline
