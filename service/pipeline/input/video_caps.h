#pragma once

#include <string>

#include "gst-plugin/support/handles.h"
#include "service/pipeline/libav/av.h"

// A coded video stream, in GStreamer's terms.
namespace tidepool::pipeline {

/// As in `VideoTrack::codec`.
[[nodiscard]] std::string video_codec_name(AVCodecID codec);

/// The parser that reads a codec's headers and repackages it for its decoders; null for one that needs none.
[[nodiscard]] const char* parser_for(const std::string& codec);
/// What that parser is to put out. In this form a new sequence header comes with its frame.
[[nodiscard]] std::string parsed_caps(const std::string& codec);

/// The form of a codec that the muxers take.
[[nodiscard]] std::string muxed_caps(const std::string& codec);

/// The stream as the file packages it, with its configuration record and its HDR metadata. What a parser
/// reads from the stream itself is left out, since it would take the caps' word over a change midway.
[[nodiscard]] gst::Owned<GstCaps> stored_caps(const AVStream& stream);
/// The same for `leandec`'s decoders that copy, which take any codec and pixel format.
[[nodiscard]] gst::Owned<GstCaps> copying_caps(const AVStream& stream, const AVPacket& first);

/// Empty when the container says nothing.
[[nodiscard]] std::string stated_colorimetry(const AVCodecParameters& codec);
void set_record(GstCaps* caps, const char* field, std::string_view record);

/// Shares the packet's bytes, and has no times.
[[nodiscard]] gst::Owned<GstBuffer> buffer_of(const AVPacket& packet);
/// The same, after any Annex B parameter sets that the container keeps apart from the frames.
[[nodiscard]] gst::Owned<GstBuffer> first_buffer_of(const AVPacket& packet, const AVStream& stream,
                                                    const GstCaps* caps);
/// Sends what an element needs before its first buffer.
void begin_stream(GstPad* input, GstCaps* caps);

}  // namespace tidepool::pipeline
