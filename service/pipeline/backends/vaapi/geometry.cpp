#include <algorithm>
#include <cmath>
#include <memory>

#include "gst-plugin/support/crop_area.h"
#include "service/pipeline/backends/vaapi/vaapi.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/graph/workarounds.h"

namespace tidepool::pipeline::vaapi {
namespace {

/// A border of about a pixel on each side is only the rounding of the output's size.
bool needs_borders(double aspect, const ScaleFilter& scale) {
  constexpr double rounding = 3;
  return std::max(scale.width - scale.height * aspect, scale.height - scale.width / aspect) >= rounding;
}

}  // namespace

void set_geometry(GstElement* postproc, const CropFilter& filter, const ScaleFilter& scale) {
  const Crop crop = filter.margins;
  const gst::CropMargins margins{{crop.left, crop.top, crop.right, crop.bottom}, filter.width, filter.height};
  // Both probes run on the element's one streaming thread.
  const auto area = std::make_shared<GstVideoRectangle>();
  edit_caps(postproc, "sink", [=](GstCaps* caps) {
    GstVideoInfo format;
    if (gst_video_info_from_caps(&format, caps) == FALSE) {
      return;
    }
    *area = margins.area_in(format);
    const double aspect = 1.0 * area->w * format.par_n / area->h / format.par_d;
    g_object_set(postproc, "add-borders", needs_borders(aspect, scale) ? TRUE : FALSE, nullptr);
    if (crop != Crop{}) {
      // The element sizes its borders by the whole frame, so the frame is given the cropped area's shape.
      gint numerator = 1;
      gint denominator = 1;
      gst_util_double_to_fraction(std::round(1e4 * aspect * format.height / format.width) / 1e4, &numerator,
                                  &denominator);
      gst_caps_set_simple(caps, "pixel-aspect-ratio", GST_TYPE_FRACTION, numerator, denominator, nullptr);
    }
  });
  if (crop == Crop{}) {
    return;
  }
  add_probe(postproc, "sink", GST_PAD_PROBE_TYPE_BUFFER, [area](GstPad* /*pad*/, GstPadProbeInfo& info) {
    GstBuffer* frame = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(&info));
    info.data = frame;
    // The decoder adds a meta of its own if the bitstream crops at the left or the top.
    GstVideoCropMeta* meta = gst_buffer_get_video_crop_meta(frame);
    if (meta == nullptr) {
      meta = gst_buffer_add_video_crop_meta(frame);
      meta->x = meta->y = 0;
    }
    meta->x += area->x;
    meta->y += area->y;
    meta->width = area->w;
    meta->height = area->h;
    return GST_PAD_PROBE_OK;
  });
}

}  // namespace tidepool::pipeline::vaapi
