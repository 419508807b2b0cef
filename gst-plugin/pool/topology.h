#pragma once

#include <vector>

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

/// An element that a pool's frames pass through or end at. Bins are not stages; their children are.
struct LinkedStage {
  Owned<GstElement> element;
  /// The element's pad on the side from which the walk came.
  Owned<GstPad> near_pad;
  /// False for the frames' producer and for their consumers (encoders, converters and sinks).
  bool passes_frames = false;
  /// The following stages, one for each branch. Always empty for an upstream stage.
  std::vector<LinkedStage> next;
};

/// Returns the tree of stages that frames reach from a source pad. Empty if the pad is not linked.
[[nodiscard]] std::vector<LinkedStage> downstream_of(GstPad* source);

/// Returns the stages upstream of a sink pad, nearest first. The last one is the producer, unless a pad is
/// unlinked.
[[nodiscard]] std::vector<LinkedStage> upstream_of(GstPad* sink);

/// Whether frames may reach a sink pad from more than one producer, through a funnel or an input selector.
[[nodiscard]] bool has_several_producers(GstPad* sink);

/// Whether the element is a `queue`, `queue2` or `multiqueue`, which buffer frames and push them from their
/// own thread.
[[nodiscard]] bool is_queue(GstElement* element);

/// Returns the pads that are internally linked to `pad`, on the other side of its element.
[[nodiscard]] std::vector<Owned<GstPad>> pads_joined_to(GstPad* pad);

}  // namespace tidepool::gst
