#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <gst/gst.h>
#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/needs/stream.h"

namespace tidepool::gst {

/// Whether an element's settings determine all that it keeps, so that its declared minimum can be ignored.
/// The va encoders declare too much: they add their references to their output delay, although those are
/// partly the same frames.
[[nodiscard]] bool needs_are_known(GstElement* element);

/// Returns the frames that an encoder, converter or sink keeps between calls, according to its settings. The
/// frame being pushed into it is not included. An unknown element is assumed to keep what it declares.
///
/// `declared` is the minimum in its answer to the allocation query, or empty if that is not known.
[[nodiscard]] std::vector<Need> read_consumer(GstElement* element, const RawStreamInfo& stream,
                                              std::optional<std::uint32_t> declared);

}  // namespace tidepool::gst
