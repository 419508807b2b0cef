#pragma once

#include "gst-plugin/lib/codecs/encoder_choices.h"
#include "service/pipeline/engines/common/memory_model.h"

namespace tidepool::pipeline::software {

/// How many input frames the library has room for.
[[nodiscard]] std::uint32_t frames_inside(const codecs::EncoderChoices& chosen);

[[nodiscard]] Footprint encoder_footprint(const codecs::EncoderChoices& chosen);

/// The most that the library has resident at once, its copies of the frames included.
[[nodiscard]] Bytes encoder_bytes(const codecs::EncoderChoices& chosen, bool huge_pages_everywhere);

}  // namespace tidepool::pipeline::software
