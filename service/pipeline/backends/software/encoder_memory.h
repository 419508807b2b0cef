#pragma once

#include "gst-plugin/codecs/lean/encoder_choices.h"
#include "service/pipeline/backends/software/memory_model.h"

namespace tidepool::pipeline::software {

/// Memory use rises for this many frames, until the lookahead and the references are full and every buffer
/// has been used once.
[[nodiscard]] std::uint32_t warm_up_frames(const codecs::EncoderChoices& chosen);

[[nodiscard]] Footprint encoder_footprint(const codecs::EncoderChoices& chosen);

/// The library's peak resident memory, including its copies of the frames.
[[nodiscard]] Bytes encoder_bytes(const codecs::EncoderChoices& chosen, bool huge_pages_everywhere);
/// Coded frames on their way out, which `encoder_bytes` leaves out. They matter only at a very high quality.
[[nodiscard]] Bytes coded_frame_bytes(const codecs::EncoderChoices& chosen);

/// The part of `encoder_bytes` that holds the frames waiting in the library, and its tables for each of them.
struct WaitingFrames {
  std::uint32_t count = 0;
  Bytes bytes;
};
[[nodiscard]] WaitingFrames waiting_frames(const codecs::EncoderChoices& chosen);

}  // namespace tidepool::pipeline::software
