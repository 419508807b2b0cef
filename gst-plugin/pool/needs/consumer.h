#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <gst/gst.h>
#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/needs/stream.h"

namespace tidepool::gst {

/// The input frames that `leandeinterlace` keeps between calls: the one that it last put out, and that one's
/// two neighbours.
inline constexpr std::uint32_t lean_deinterlacer_frames = 3;

/// Whether an element's settings tell all that it keeps, so that what it declares can be set aside. The va
/// encoders declare the sum of their references and their output delay, although those are partly the same
/// frames.
[[nodiscard]] bool is_read_in_full(GstElement* element);

/// The frames that an encoder, a converter or a sink keeps from one call to the next, read from its settings.
/// The frame that it is being handed is not among them. An element that is not known keeps what it declares.
///
/// `declared` is the minimum from its answer to the allocation query; empty when that is not known.
[[nodiscard]] std::vector<Need> read_consumer(GstElement* element, const StreamFacts& stream,
                                              std::optional<std::uint32_t> declared);

}  // namespace tidepool::gst
