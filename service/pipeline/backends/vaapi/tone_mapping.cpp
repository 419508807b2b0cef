#include <memory>
#include <utility>

#include <gst/base/gstbasetransform.h>

#include "gst-plugin/support/messages.h"
#include "service/pipeline/backends/vaapi/vaapi.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/graph/workarounds.h"

namespace tidepool::pipeline::vaapi {
namespace {

constexpr const char* tone_mapping_property = "hdr-tone-mapping";
constexpr const char* mastering_field = "mastering-display-info";
constexpr const char* light_level_field = "content-light-level";

/// A stream need not repeat its metadata at each keyframe, and without any the element does not tone-map.
gst::Owned<GstCaps> with_hdr10_metadata(const GstCaps* caps, const Hdr10Metadata& metadata) {
  auto complete = gst::adopt(gst_caps_copy(caps));
  GstStructure* fields = gst_caps_get_structure(complete.get(), 0);
  for (const auto& [field, value] : {std::pair{mastering_field, metadata.mastering_display},
                                     std::pair{light_level_field, metadata.content_light_level}}) {
    if (!value.empty() && gst_structure_has_field(fields, field) == FALSE) {
      gst_structure_set(fields, field, G_TYPE_STRING, value.c_str(), nullptr);
    }
  }
  return complete;
}

/// From GStreamer 1.22 to 1.28, `vapostproc` switches its tone mapping off, with no message, if its output's
/// pixel format or colorimetry differs from its input's. Yet the driver must be told that the output is
/// BT.709.
///
/// The element tests that only while it builds its filters, and new caps make it build them again only while
/// the property is set. So it builds them here for an output that equals the input, and is given its real
/// output once the property is clear. Returns whether it took the filter.
bool build_tone_filter(GstElement* postproc, GstCaps* input, GstCaps* output, GstBuffer* frame, bool wanted) {
  GstBaseTransform* transform = GST_BASE_TRANSFORM(postproc);
  const GstBaseTransformClass* methods = GST_BASE_TRANSFORM_GET_CLASS(postproc);
  if (methods->set_caps(transform, input, input) == FALSE) {
    return false;
  }
  g_object_set(postproc, tone_mapping_property, wanted ? TRUE : FALSE, nullptr);
  methods->before_transform(transform, frame);
  gboolean kept = FALSE;
  g_object_get(postproc, tone_mapping_property, &kept, nullptr);
  g_object_set(postproc, tone_mapping_property, FALSE, nullptr);
  return methods->set_caps(transform, input, output) != FALSE && (kept != FALSE) == wanted;
}

/// Sets the element up for the format in which `frame` arrives. A part of the stream that is SDR is only
/// converted.
Result<> adapt_tone_mapping(GstElement* postproc, GstBuffer* frame, const Hdr10Metadata& metadata) {
  const auto input = gst::adopt(gst_pad_get_current_caps(GST_BASE_TRANSFORM_SINK_PAD(postproc)));
  const auto output = gst::adopt(gst_pad_get_current_caps(GST_BASE_TRANSFORM_SRC_PAD(postproc)));
  GstVideoInfo format;
  if (!input || !output || gst_video_info_from_caps(&format, input.get()) == FALSE) {
    return fail(errc::transcode_failed, "the GPU's tone mapper refuses the video's format");
  }
  if (format.colorimetry.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67) {
    return fail(errc::input_unsupported,
                "the video changes to HLG midway, and driver_tone_mapping is only for HDR10", "/input");
  }
  if (!build_tone_filter(postproc, with_hdr10_metadata(input.get(), metadata).get(), output.get(), frame,
                         format.colorimetry.transfer == GST_VIDEO_TRANSFER_SMPTE2084)) {
    return fail(errc::gpu_failed, "the GPU's driver did not take the filter that tone-maps");
  }
  return {};
}

}  // namespace

std::string tone_mapping_obstacle(const VaGpu& gpu) {
  // The element has the property only if the driver offers the filter.
  const auto postproc = make_element(ElementSpec{gpu.element("postproc")}.set(tone_mapping_property, "true"));
  if (!postproc) {
    return "this GPU's driver has no filter for it";
  }
  // Intel's free driver offers the filter, but lacks the kernel that computes its table. Before Arc, which
  // brought AV1's encoder, that driver is known by having only low-power encoders.
  VADisplay display = gpu.display.native();
  if (has_entry_point(display, VAProfileH264High, VAEntrypointEncSliceLP) &&
      !has_entry_point(display, VAProfileH264High, VAEntrypointEncSlice) &&
      !has_entry_point(display, VAProfileAV1Profile0, VAEntrypointEncSliceLP)) {
    return "that needs Intel's non-free driver";
  }
  // On a version that builds its filters differently, `build_tone_filter` could fail unseen.
  if (gst_plugin_feature_check_version(GST_PLUGIN_FEATURE(gst_element_get_factory(postproc->get())), 1, 29,
                                       0) != FALSE) {
    return "that needs a GStreamer from 1.22 to 1.28";
  }
  return {};
}

void enable_tone_mapping(GstElement* postproc, const Hdr10Metadata& metadata) {
  // Both of the sink pad's probes run on the element's one streaming thread.
  const auto new_format = std::make_shared<bool>(true);
  edit_caps(postproc, "sink", [new_format](GstCaps* /*caps*/) { *new_format = true; });
  add_probe(postproc, "sink", GST_PAD_PROBE_TYPE_BUFFER,
            [=, adapted = Result<>{}](GstPad* /*pad*/, GstPadProbeInfo& info) mutable {
              if (adapted && std::exchange(*new_format, false)) {
                adapted = adapt_tone_mapping(postproc, GST_PAD_PROBE_INFO_BUFFER(&info), metadata);
                if (!adapted) {
                  gst::post_error(postproc, adapted.error());
                }
              }
              return adapted ? GST_PAD_PROBE_OK : GST_PAD_PROBE_DROP;
            });
  edit_caps(postproc, "src", [](GstCaps* caps) {
    gst_structure_remove_fields(gst_caps_get_structure(caps, 0), mastering_field, light_level_field, nullptr);
  });
}

}  // namespace tidepool::pipeline::vaapi
