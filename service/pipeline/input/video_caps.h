#pragma once

#include <string>

#include "gst-plugin/support/handles.h"
#include "service/pipeline/libav/av.h"

// Describes a coded video stream to GStreamer.
namespace tidepool::pipeline {

/// Returns the name used in `VideoTrack::codec`.
[[nodiscard]] std::string video_codec_name(AVCodecID codec);

/// Returns the parser element that reads a codec's headers and repackages it for decoders, or null if the
/// codec needs none.
[[nodiscard]] const char* parser_for(const std::string& codec);
/// The caps that the parser must output. In this format a new sequence header arrives together with its
/// frame.
[[nodiscard]] std::string parsed_caps(const std::string& codec);

/// The caps in which the muxers accept a codec.
[[nodiscard]] std::string muxed_caps(const std::string& codec);

/// The caps of the stream as the container stores it, with its extradata and HDR metadata. Fields that a
/// parser reads from the bitstream are omitted, because the parser would prefer the caps and miss a change in
/// mid-stream.
[[nodiscard]] gst::Owned<GstCaps> stored_caps(const AVStream& stream);
/// The caps for `leandec`'s copying decoders, which accept any codec and pixel format.
[[nodiscard]] gst::Owned<GstCaps> copying_caps(const AVStream& stream, const AVPacket& first);

/// Returns a string field of caps that are kept as text, or an empty string if they lack it.
[[nodiscard]] std::string text_in_caps(const std::string& caps_text, const char* field);

/// Returns the container's colorimetry, or an empty string if it gives none.
[[nodiscard]] std::string container_colorimetry(const AVCodecParameters& codec);
void set_caps_buffer(GstCaps* caps, const char* field, std::string_view extradata);

/// Wraps the packet's bytes without copying them. The buffer has no timestamps.
[[nodiscard]] gst::Owned<GstBuffer> buffer_of(const AVPacket& packet);
/// Like `buffer_of`, but prepends any Annex B parameter sets that the container stores as extradata.
[[nodiscard]] gst::Owned<GstBuffer> first_buffer_of(const AVPacket& packet, const AVStream& stream,
                                                    const GstCaps* caps);
/// Sends the events that an element needs before its first buffer.
void begin_stream(GstPad* input, GstCaps* caps);

}  // namespace tidepool::pipeline
