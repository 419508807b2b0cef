#include "service/pipeline/backends/vaapi/standby.h"

#include <algorithm>

#include "gst-plugin/support/messages.h"
#include "service/pipeline/graph/graph.h"

namespace tidepool::pipeline {
namespace {

Result<> insert_after(GstElement* marker, const std::vector<ElementSpec>& chain) {
  const auto output = gst::adopt(gst_element_get_static_pad(marker, "src"));
  const auto next = gst::adopt(gst_pad_get_parent_element(gst::adopt(gst_pad_get_peer(output.get())).get()));
  const auto bin = gst::adopt(GST_ELEMENT_CAST(gst_element_get_parent(marker)));
  return add_chain(bin.get(), chain).and_then([&](const std::vector<GstElement*>& elements) {
    gst_element_unlink(marker, next.get());
    std::for_each(elements.rbegin(), elements.rend(), gst_element_sync_state_with_parent);
    return link(elements.back(), "src", next.get(), "sink").and_then([&] {
      return link(marker, "src", elements.front(), "sink");
    });
  });
}

void stand_by(GstElement* marker, const std::string& caps, std::vector<ElementSpec> converter) {
  // On its input, so that the new elements get the stream's earlier events in order, with the new format
  // among them.
  add_probe(
      marker, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
      [marker, caps, chain = std::move(converter)](GstPad* /*pad*/, GstPadProbeInfo& info) {
        GstCaps* arriving = nullptr;
        const bool asks = (info.type & GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM) != 0;
        if (asks && GST_QUERY_TYPE(info.data) == GST_QUERY_ACCEPT_CAPS) {
          gst_query_parse_accept_caps(GST_PAD_PROBE_INFO_QUERY(&info), &arriving);
        } else if (!asks && GST_EVENT_TYPE(info.data) == GST_EVENT_CAPS) {
          gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(&info), &arriving);
        }
        if (arriving == nullptr ||
            gst_caps_can_intersect(arriving, gst::adopt(gst_caps_from_string(caps.c_str())).get()) != FALSE) {
          return GST_PAD_PROBE_OK;
        }
        // The encoder would refuse the format before it came here.
        if (asks) {
          gst_query_set_accept_caps_result(GST_PAD_PROBE_INFO_QUERY(&info), TRUE);
          return GST_PAD_PROBE_HANDLED;
        }
        if (const Result<> inserted = insert_after(marker, chain); !inserted) {
          gst::post_error(marker, inserted.error());
        }
        gst::post_warning(marker, warning::format_changed,
                          "the stream's format changes midway, so a converter was added on the GPU");
        return GST_PAD_PROBE_REMOVE;
      });
}

}  // namespace

ElementSpec standby_for(const std::vector<ElementSpec>& converter, const std::string& caps) {
  return {.factory = "identity", .prepare = [=](GstElement* made) { stand_by(made, caps, converter); }};
}

}  // namespace tidepool::pipeline
