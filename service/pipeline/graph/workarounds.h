#pragma once

#include <chrono>
#include <functional>

#include <gst/gst.h>
#include <tidepool/pipeline/media.h>

// Workarounds that are not specific to one engine. Each adds a pad probe that lasts as long as the element.
namespace tidepool::pipeline {

/// Lets `edit` change a copy of the caps in each caps event that passes a pad.
void edit_caps(GstElement* element, const char* pad, const std::function<void(GstCaps*)>& edit);

/// An encoder makes a keyframe every `interval` frames, but frames can arrive far more slowly than their
/// nominal rate. This forces a keyframe when the last one is 1.5 times `spacing` old.
void limit_keyframe_spacing(GstElement* encoder, std::uint32_t interval, std::chrono::nanoseconds spacing);

/// Tells a decoder beforehand that some of its frames will be interlaced. It would otherwise begin with
/// frames from the pool behind the idle deinterlacer, and hold those while it fills its own.
void announce_interlacing(GstElement* decoder);

/// Writes the nominal frame rate into an element's output caps, since a stream may lack or misstate it, and
/// the container's pixel aspect ratio if it has one. It also fills in the range and the colour matrix,
/// without which GStreamer discards the rest of the colorimetry.
void complete_caps(GstElement* decoder, const VideoTrack& source);

/// Says in the caps that reach an element that chroma samples lie midway between luma samples.
void announce_centred_chroma(GstElement* element);

/// Replaces the frame rate in the caps that reach an element.
void announce_frame_rate(GstElement* element, Fraction rate);

}  // namespace tidepool::pipeline
