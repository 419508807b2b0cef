#include "gst-plugin/pool/activity.h"

#include <algorithm>
#include <string>

#include <gst/base/gstbasesink.h>

#include "gst-plugin/pool/topology.h"
#include "gst-plugin/support/introspect.h"
#include "pool/backends/host/system.h"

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

/// A sink pad's stream lock is held for the whole of a push into it.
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
  gpointer level_source = factory_of(queue) == "multiqueue" ? static_cast<gpointer>(output) : queue;
  for (const std::string unit : {"buffers", "bytes", "time"}) {
    if (number_property(level_source, ("current-level-" + unit).c_str()).value_or(0) <
        number_property(queue, ("min-threshold-" + unit).c_str()).value_or(0)) {
      return false;
    }
  }
  return count_property(level_source, "current-level-buffers") > 0;
}

bool is_working_queue(const LinkedStage& stage) {
  if (!is_queue(stage.element.get())) {
    return false;
  }
  const auto is_busy = [&](const Owned<GstPad>& output) {
    return has_frames_to_push(stage.element.get(), output.get()) || is_pushing(output.get());
  };
  return GST_PAD_IS_SRC(stage.near_pad.get())
             ? is_busy(stage.near_pad)
             : std::ranges::any_of(pads_joined_to(stage.near_pad.get()), is_busy);
}

std::uint64_t queued_frames(const LinkedStage& stage) {
  if (!is_queue(stage.element.get())) {
    return 0;
  }
  GstElement* queue = stage.element.get();
  gpointer level_source =
      factory_of(queue) == "multiqueue" ? static_cast<gpointer>(stage.near_pad.get()) : queue;
  const std::uint32_t level = count_property(level_source, "current-level-buffers");
  return level - std::min(level, count_property(queue, "min-threshold-buffers"));
}

std::uint64_t max_queued_frames(const std::vector<LinkedStage>& branches) {
  std::uint64_t most = 0;
  for (const LinkedStage& stage : branches) {
    most = std::max(most, queued_frames(stage) + max_queued_frames(stage.next));
  }
  return most;
}

/// Whether one track may be waiting for another: a muxer waits for all of its inputs, and sinks wait for each
/// other to preroll.
bool has_synchronised_tracks(GstElement* element) {
  const auto pipeline = pipeline_of(element);
  if (!GST_IS_BIN(pipeline.get())) {
    return true;
  }
  int ends = 0;
  const auto count = [](const GValue* item, gpointer total) {
    auto* member = static_cast<GstElement*>(g_value_get_object(item));
    GST_OBJECT_LOCK(member);
    if (!GST_IS_BIN(member) && (member->numsinkpads > 1 || member->numsrcpads == 0)) {
      *static_cast<int*>(total) += member->numsinkpads;
    }
    GST_OBJECT_UNLOCK(member);
  };
  const auto members = adopt(gst_bin_iterate_recurse(GST_BIN(pipeline.get())));
  return gst_iterator_foreach(members.get(), count, &ends) != GST_ITERATOR_DONE || ends > 1;
}

struct BranchStates {
  bool working = false;
  bool idle = false;
  bool application = false;
};

void classify_branches(const std::vector<LinkedStage>& stages, BranchStates& branches) {
  branches.idle = branches.idle || stages.empty();
  for (const LinkedStage& stage : stages) {
    if (is_working_queue(stage)) {
      branches.working = true;
    } else {
      branches.application = branches.application || factory_of(stage.element.get()) == "appsink";
      classify_branches(stage.next, branches);
    }
  }
}

}  // namespace

DownstreamSample observe_downstream(GstElement* element) {
  if (is_paused(element)) {
    return {};
  }
  // Queues are inspected in the direction of flow, so that a frame that moves between two of them is not
  // missed by both.
  const auto input = adopt(gst_element_get_static_pad(element, "sink"));
  const auto output = adopt(gst_element_get_static_pad(element, "src"));
  const std::vector<LinkedStage> upstream = upstream_of(input.get());
  const std::vector<LinkedStage> downstream = downstream_of(output.get());
  // A decoder may acquire frames on one thread while it pushes on another.
  BranchStates branches{.working = std::any_of(upstream.rbegin(), upstream.rend(), is_working_queue) ||
                                   is_pushing(output.get())};
  if (!branches.working) {
    classify_branches(downstream, branches);
  }
  if (!branches.working) {
    return {Downstream::starving, 0, branches.application};
  }
  return {branches.idle ? Downstream::mixed : Downstream::busy,
          max_queued_frames(upstream) + max_queued_frames(downstream)};
}

std::optional<std::chrono::nanoseconds> live_latency(GstElement* element) {
  const auto pipeline = pipeline_of(element);
  if (!GST_IS_BIN(pipeline.get()) || !latency_at(adopt(gst_element_get_static_pad(element, "sink")).get())) {
    return std::nullopt;
  }
  const auto consider = [](const GValue* item, gpointer longest) {
    auto* member = static_cast<GstElement*>(g_value_get_object(item));
    if (GST_IS_BASE_SINK(member)) {
      std::int64_t delay = static_cast<std::int64_t>(latency_at(GST_BASE_SINK_PAD(member)).value_or(0));
      for (const char* property : {"ts-offset", "render-delay", "processing-deadline"}) {
        delay += std::max<std::int64_t>(number_property(member, property).value_or(0), 0);
      }
      *static_cast<std::int64_t*>(longest) = std::max(*static_cast<std::int64_t*>(longest), delay);
    }
  };
  // The pipeline's `latency` property is -1 unless the application has set it.
  std::int64_t longest = std::max<std::int64_t>(number_property(pipeline.get(), "latency").value_or(0), 0);
  gst_iterator_foreach(adopt(gst_bin_iterate_recurse(GST_BIN(pipeline.get()))).get(), consider, &longest);
  return std::chrono::nanoseconds{longest};
}

GrowthPolicy::ProducerWait StallObserver::observe(GstElement* element) {
  constexpr std::chrono::milliseconds long_wait{30};
  constexpr int idle_share = 10;
  const DownstreamSample sample = element == nullptr ? DownstreamSample{} : observe_downstream(element);
  const Downstream downstream = sample.downstream;
  const auto now = Clock::now();
  changed_ = downstream == seen_ ? changed_ : now;
  seen_ = downstream;
  if (downstream == Downstream::paused) {
    start_ = now;
    multiple_tracks_.reset();
  }
  GrowthPolicy::ProducerWait wait_state{downstream, now - start_, now - changed_};
  wait_state.application_holds = sample.application_holds;
  if (multiple_tracks_) {
    wait_state.multiple_tracks = *multiple_tracks_;
    wait_state.computing = host::processor_time() - processor_time_ > (now - measured_since_) / idle_share;
  } else if (wait_state.waited >= long_wait) {
    wait_state.multiple_tracks = multiple_tracks_.emplace(has_synchronised_tracks(element));
    wait_state.computing = true;  // Assume so until the next call can measure it.
    measured_since_ = now;
    processor_time_ = host::processor_time();
  }
  return wait_state;
}

}  // namespace tidepool::gst
