#pragma once

#include <vector>

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

/// An element on the way of a pool's frames. Bins are looked through.
struct Stage {
  Owned<GstElement> element;
  /// The pad on the side of the element that the walk started from.
  Owned<GstPad> near_pad;
  /// False where the frames end (an encoder, a converter, a sink) or begin (their producer).
  bool passes_frames = false;
  /// One for each branch. Always empty for a stage upstream.
  std::vector<Stage> next;
};

/// The stages that frames reach from a source pad, as a tree. Empty when the pad is not linked.
[[nodiscard]] std::vector<Stage> downstream_of(GstPad* source);

/// The stages that frames come through to a sink pad, nearest first. The last is their producer, unless the
/// chain is broken.
[[nodiscard]] std::vector<Stage> upstream_of(GstPad* sink);

/// Whether frames may come to a sink pad from more than one producer, as through a funnel or a selector.
[[nodiscard]] bool has_several_producers(GstPad* sink);

/// `queue`, `queue2` or `multiqueue`: it holds frames and passes them on from a thread of its own.
[[nodiscard]] bool is_queue(GstElement* element);

/// The pads on the other side of an element that `pad` is joined to.
[[nodiscard]] std::vector<Owned<GstPad>> pads_joined_to(GstPad* pad);

}  // namespace tidepool::gst
