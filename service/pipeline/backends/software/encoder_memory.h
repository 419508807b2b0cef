#pragma once

#include "gst-plugin/codecs/lean/encoder_choices.h"
#include "service/pipeline/backends/common/memory_model.h"

namespace tidepool::pipeline::software {

/// Memory climbs for this many frames, until the lookahead and the references are full and every buffer has
/// been used once.
[[nodiscard]] std::uint32_t warm_up_frames(const codecs::EncoderChoices& chosen);

[[nodiscard]] Footprint encoder_footprint(const codecs::EncoderChoices& chosen);

/// The most that the library has resident at once, its copies of the frames included.
[[nodiscard]] Bytes encoder_bytes(const codecs::EncoderChoices& chosen, bool huge_pages_everywhere);
/// Besides that: coded frames on their way out, which count only at a very high quality.
[[nodiscard]] Bytes coded_frame_bytes(const codecs::EncoderChoices& chosen);

/// The part of `encoder_bytes` which is the library's copies of the frames that wait in it, and its tables
/// for each.
struct WaitingFrames {
  std::uint32_t count = 0;
  Bytes bytes;
};
[[nodiscard]] WaitingFrames waiting_frames(const codecs::EncoderChoices& chosen);

}  // namespace tidepool::pipeline::software
