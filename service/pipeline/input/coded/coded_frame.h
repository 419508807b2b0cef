#pragma once

#include <cstdint>
#include <optional>

#include "service/pipeline/libav/times.h"

namespace tidepool::pipeline {

/// What is known about one packet of video without decoding it.
struct CodedFrame {
  enum class Payload {
    picture,
    /// The packet holds only headers or padding, or was joined to the next one.
    none,
    /// The packet does not have the structure of its codec, so no decoder would accept it.
    damaged,
  };

  Payload payload = Payload::picture;
  /// The times are on the `InputTimeline`.
  std::optional<Time> shown;
  std::optional<Time> decoded;
  Time length{};
  /// Frames are shown by rising `order`, which may start afresh at a keyframe.
  std::int64_t order = 0;
  /// For H.264 and HEVC: the keyframe is an IDR or BLA picture, so any video may come before it.
  bool resets_order = false;

  bool keyframe = false;
  /// For a keyframe: the frames that follow it and are shown before it refer to the previous GOP.
  bool opens_gop = false;
  /// The frame is one of HEVC's RASL pictures, which say so of themselves.
  bool refers_to_previous_gop = false;
  /// An edit list hides the frame.
  bool hidden = false;
  /// This is the first frame of an edit, or the first after a timestamp jump.
  bool discontinuous = false;
  /// The packet holds one field, or begins with one.
  bool field = false;
  bool second_field = false;
  /// The picture is a reference that a decoder does not put out, as VP8 has.
  bool invisible = false;
  /// The demuxer found that a part of the packet is missing.
  bool incomplete = false;

  [[nodiscard]] bool starts_decoding() const {
    return payload == Payload::picture && keyframe && !second_field;
  }
};

}  // namespace tidepool::pipeline
