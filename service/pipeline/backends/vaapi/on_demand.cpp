#include <algorithm>

#include "gst-plugin/support/messages.h"
#include "service/pipeline/backends/vaapi/workarounds.h"
#include "service/pipeline/graph/graph.h"

namespace tidepool::pipeline::vaapi {
namespace {

Result<> insert_after(GstElement* placeholder, const std::vector<ElementSpec>& chain) {
  const auto output = gst::adopt(gst_element_get_static_pad(placeholder, "src"));
  const auto next = gst::adopt(gst_pad_get_parent_element(gst::adopt(gst_pad_get_peer(output.get())).get()));
  const auto bin = gst::adopt(GST_ELEMENT_CAST(gst_element_get_parent(placeholder)));
  return add_chain(bin.get(), chain).and_then([&](const std::vector<GstElement*>& elements) {
    gst_element_unlink(placeholder, next.get());
    std::for_each(elements.rbegin(), elements.rend(), gst_element_sync_state_with_parent);
    return link(elements.back(), "src", next.get(), "sink").and_then([&] {
      return link(placeholder, "src", elements.front(), "sink");
    });
  });
}

void watch_caps(GstElement* placeholder, const std::string& caps, std::vector<ElementSpec> converter) {
  // The probe is on the sink pad, so that the new elements get the stream's sticky events in order, including
  // the new caps.
  add_probe(
      placeholder, "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM | GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM,
      [placeholder, caps, chain = std::move(converter)](GstPad* /*pad*/, GstPadProbeInfo& info) {
        GstCaps* arriving = nullptr;
        const bool is_query = (info.type & GST_PAD_PROBE_TYPE_QUERY_DOWNSTREAM) != 0;
        if (is_query && GST_QUERY_TYPE(info.data) == GST_QUERY_ACCEPT_CAPS) {
          gst_query_parse_accept_caps(GST_PAD_PROBE_INFO_QUERY(&info), &arriving);
        } else if (!is_query && GST_EVENT_TYPE(info.data) == GST_EVENT_CAPS) {
          gst_event_parse_caps(GST_PAD_PROBE_INFO_EVENT(&info), &arriving);
        }
        if (arriving == nullptr ||
            gst_caps_can_intersect(arriving, gst::adopt(gst_caps_from_string(caps.c_str())).get()) != FALSE) {
          return GST_PAD_PROBE_OK;
        }
        // Otherwise the encoder would answer this query, and refuse the format before the converter is
        // inserted.
        if (is_query) {
          gst_query_set_accept_caps_result(GST_PAD_PROBE_INFO_QUERY(&info), TRUE);
          return GST_PAD_PROBE_HANDLED;
        }
        if (const Result<> inserted = insert_after(placeholder, chain); !inserted) {
          gst::post_error(placeholder, inserted.error());
        }
        gst::post_warning(placeholder, warning::format_changed,
                          "the stream's format changes midway, so a converter was added on the GPU");
        return GST_PAD_PROBE_REMOVE;
      });
}

}  // namespace

ElementSpec insert_on_demand(const std::vector<ElementSpec>& converter, const std::string& caps) {
  return {.factory = "identity", .prepare = [=](GstElement* made) { watch_caps(made, caps, converter); }};
}

}  // namespace tidepool::pipeline::vaapi
