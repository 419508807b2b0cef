#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <gst/gst.h>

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
};

/// Parses the SPS in an Annex B frame of `h264` or `hevc`. Returns nothing if the frame has no valid SPS.
[[nodiscard]] std::optional<SequenceInfo> read_sequence(const std::string& codec, GstBuffer* frame);

}  // namespace tidepool::pipeline
