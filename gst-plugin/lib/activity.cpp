#include "gst-plugin/lib/activity.h"

#include <algorithm>
#include <string>

#include "gst-plugin/lib/introspect.h"
#include "gst-plugin/lib/topology.h"

namespace tidepool::gst {
namespace {

bool is_paused(GstElement* element) {
  const auto pipeline = pipeline_of(element);
  GST_OBJECT_LOCK(pipeline.get());
  const bool paused = GST_STATE(pipeline.get()) == GST_STATE_PAUSED &&
                      GST_STATE_PENDING(pipeline.get()) == GST_STATE_VOID_PENDING;
  GST_OBJECT_UNLOCK(pipeline.get());
  return paused;
}

/// A pad's stream lock is held for as long as a push into it lasts.
bool is_pushing(GstPad* source) {
  const auto peer = adopt(gst_pad_get_peer(source));
  if (!peer) {
    return false;
  }
  if (GST_PAD_STREAM_TRYLOCK(peer.get()) == FALSE) {
    return true;
  }
  GST_PAD_STREAM_UNLOCK(peer.get());
  return false;
}

bool has_frames_to_push(GstElement* queue, GstPad* output) {
  gpointer gauge = factory_of(queue) == "multiqueue" ? static_cast<gpointer>(output) : queue;
  for (const std::string unit : {"buffers", "bytes", "time"}) {
    if (number_property(gauge, ("current-level-" + unit).c_str()).value_or(0) <
        number_property(queue, ("min-threshold-" + unit).c_str()).value_or(0)) {
      return false;
    }
  }
  return count_property(gauge, "current-level-buffers") > 0;
}

bool is_working_queue(const Stage& stage) {
  if (!is_queue(stage.element.get())) {
    return false;
  }
  const auto at_work = [&](const Owned<GstPad>& output) {
    return has_frames_to_push(stage.element.get(), output.get()) || is_pushing(output.get());
  };
  return GST_PAD_IS_SRC(stage.near_pad.get())
             ? at_work(stage.near_pad)
             : std::ranges::any_of(pads_joined_to(stage.near_pad.get()), at_work);
}

struct Branches {
  bool working = false;
  bool idle = false;
};

void survey(const std::vector<Stage>& stages, Branches& branches) {
  branches.idle = branches.idle || stages.empty();
  for (const Stage& stage : stages) {
    if (is_working_queue(stage)) {
      branches.working = true;
    } else {
      survey(stage.next, branches);
    }
  }
}

}  // namespace

Downstream observe_downstream(GstElement* element) {
  if (is_paused(element)) {
    return Downstream::paused;
  }
  // Queues are looked at in the direction of flow, so that a frame on the move is not missed by all of them.
  const auto input = adopt(gst_element_get_static_pad(element, "sink"));
  const std::vector<Stage> upstream = upstream_of(input.get());
  if (std::any_of(upstream.rbegin(), upstream.rend(), is_working_queue)) {
    return Downstream::busy;
  }
  const auto output = adopt(gst_element_get_static_pad(element, "src"));
  Branches branches;
  survey(downstream_of(output.get()), branches);
  if (!branches.working) {
    return Downstream::starving;
  }
  return branches.idle ? Downstream::mixed : Downstream::busy;
}

}  // namespace tidepool::gst
