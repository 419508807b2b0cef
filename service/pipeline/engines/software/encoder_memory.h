#pragma once

#include "gst-plugin/lib/codecs/encoder_choices.h"
#include "service/pipeline/engines/common/memory_model.h"

namespace tidepool::pipeline::software {

/// How many input frames the library has room for.
[[nodiscard]] std::uint32_t frames_inside(const codecs::EncoderChoices& chosen);

[[nodiscard]] Footprint encoder_footprint(const codecs::EncoderChoices& chosen);

/// The most that the library has resident at once, its copies of the frames included.
[[nodiscard]] Bytes encoder_bytes(const codecs::EncoderChoices& chosen, bool huge_pages_everywhere);

/// The part of that which is the library's copies of the frames that wait in it, and its tables for each.
struct WaitingFrames {
  std::uint32_t count = 0;
  Bytes bytes;
};
[[nodiscard]] WaitingFrames waiting_frames(const codecs::EncoderChoices& chosen);

}  // namespace tidepool::pipeline::software
