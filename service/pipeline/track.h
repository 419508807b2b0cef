#pragma once

#include <optional>
#include <string>

#include <gst/gst.h>
#include <tidepool/pipeline/media.h>

namespace tidepool::pipeline {

/// The parser that repackages a codec for its decoders and muxers; null for a codec that needs none.
[[nodiscard]] const char* parser_for(const std::string& codec);

/// As in `VideoTrack::codec`.
[[nodiscard]] std::string codec_of(const GstCaps* caps);

/// `tags` may be null. H.264 and HEVC must be in Annex B form.
[[nodiscard]] VideoTrack describe_video(const GstCaps* caps, const GstTagList* tags, GstBuffer* first_frame);
[[nodiscard]] AudioTrack describe_audio(const GstCaps* caps, const GstTagList* tags);

}  // namespace tidepool::pipeline
