#include "gst-plugin/pool/topology.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include <gst/base/gstbasetransform.h>

#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {
namespace {

using namespace std::string_view_literals;

// Limits the walk in a pipeline that has a loop.
constexpr unsigned max_depth = 64;

/// Returns the pad that `pad` is linked to, looking through ghost pads.
Owned<GstPad> real_peer(GstPad* pad) {
  Owned<GstPad> peer = adopt(gst_pad_get_peer(pad));
  while (peer && GST_IS_PROXY_PAD(peer.get())) {
    const auto inside = adopt(GST_PAD_CAST(gst_proxy_pad_get_internal(GST_PROXY_PAD(peer.get()))));
    peer = inside ? adopt(gst_pad_get_peer(inside.get())) : nullptr;
  }
  return peer;
}

bool has_progressive_input(GstElement* element) {
  const auto caps = input_caps_of(element);
  const char* mode =
      caps ? gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), "interlace-mode") : nullptr;
  return mode == nullptr || mode == "progressive"sv;
}

bool passes_frames(GstElement* element, GstPad* pad) {
  constexpr std::array routers{"tee"sv,    "input-selector"sv, "output-selector"sv,
                               "funnel"sv, "concat"sv,         "streamsynchronizer"sv};
  if (GST_IS_BASE_TRANSFORM(element)) {
    GstBaseTransform* transform = GST_BASE_TRANSFORM(element);
    return gst_base_transform_is_passthrough(transform) != FALSE ||
           gst_base_transform_is_in_place(transform) != FALSE;
  }
  const std::string_view factory = factory_of(element);
  if (factory == "deinterlace") {
    const std::string mode = text_property(element, "mode");
    return mode == "disabled" || (mode != "interlaced" && has_progressive_input(element));
  }
  return is_queue(element) || std::ranges::find(routers, factory) != routers.end() ||
         GST_PAD_IS_PROXY_ALLOCATION(pad);
}

std::optional<LinkedStage> stage_beyond(GstPad* pad) {
  Owned<GstPad> peer = real_peer(pad);
  Owned<GstElement> element = peer ? adopt(gst_pad_get_parent_element(peer.get())) : nullptr;
  if (!element) {
    return std::nullopt;
  }
  const bool passes = passes_frames(element.get(), peer.get());
  return LinkedStage{std::move(element), std::move(peer), passes, {}};
}

void walk_down(GstPad* source, unsigned depth, std::vector<LinkedStage>& into) {
  std::optional<LinkedStage> stage = stage_beyond(source);
  if (!stage) {
    return;
  }
  if (stage->passes_frames && depth < max_depth) {
    for (const auto& output : pads_joined_to(stage->near_pad.get())) {
      walk_down(output.get(), depth + 1, stage->next);
    }
  }
  into.push_back(std::move(*stage));
}

}  // namespace

std::vector<LinkedStage> downstream_of(GstPad* source) {
  std::vector<LinkedStage> stages;
  walk_down(source, 0, stages);
  return stages;
}

std::vector<LinkedStage> upstream_of(GstPad* sink) {
  std::vector<LinkedStage> stages;
  Owned<GstPad> input = retain(sink);
  while (input && stages.size() < max_depth) {
    std::optional<LinkedStage> stage = stage_beyond(input.get());
    if (!stage) {
      break;
    }
    auto inputs = stage->passes_frames ? pads_joined_to(stage->near_pad.get()) : std::vector<Owned<GstPad>>{};
    input = inputs.empty() ? nullptr : std::move(inputs.front());
    stages.push_back(std::move(*stage));
  }
  return stages;
}

bool has_several_producers(GstPad* sink) {
  return std::ranges::any_of(upstream_of(sink), [](const LinkedStage& stage) {
    const std::string_view factory = factory_of(stage.element.get());
    return factory == "funnel" || factory == "input-selector";
  });
}

bool is_queue(GstElement* element) {
  const std::string_view factory = factory_of(element);
  return factory == "queue" || factory == "queue2" || factory == "multiqueue";
}

std::vector<Owned<GstPad>> pads_joined_to(GstPad* pad) {
  std::vector<Owned<GstPad>> pads;
  const auto links = adopt(gst_pad_iterate_internal_links(pad));
  while (links) {
    OwnedValue item;
    const GstIteratorResult result = gst_iterator_next(links.get(), item.get());
    if (result == GST_ITERATOR_OK) {
      pads.push_back(retain(GST_PAD_CAST(g_value_get_object(item.get()))));
    } else if (result == GST_ITERATOR_RESYNC) {
      pads.clear();
      gst_iterator_resync(links.get());
    } else {
      break;
    }
  }
  return pads;
}

}  // namespace tidepool::gst
