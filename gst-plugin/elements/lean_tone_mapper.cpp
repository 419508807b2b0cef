#include <optional>

#include <gst/video/gstvideofilter.h>

#include "gst-plugin/codecs/lean/colour_table.h"
#include "gst-plugin/elements/elements.h"
#include "gst-plugin/elements/glue.h"
#include "gst-plugin/elements/max_threads.h"
#include "gst-plugin/support/messages.h"

namespace tidepool::gst {
namespace {

/// Implements `leantonemap`. GstBaseTransform serialises the calls.
class LeanToneMapper {
 public:
  explicit LeanToneMapper(GstVideoFilter* element) : element_(element) {}

  MaxThreads max_threads;

  bool set_info(GstCaps* input, GstVideoInfo* from, GstCaps* /*output*/, GstVideoInfo* /*to*/) {
    table_.reset();
    threads_ = max_threads.count();
    auto made = codecs::tone_map(*from, input);
    if (!made) {
      post_error(GST_ELEMENT_CAST(element_), made.error());
      return false;
    }
    table_ = std::move(*made);
    return true;
  }

  GstFlowReturn convert(GstVideoFrame* from, GstVideoFrame* to) {
    if (!table_) {
      return GST_FLOW_NOT_NEGOTIATED;
    }
    table_->convert(*from, *to, threads_);
    return GST_FLOW_OK;
  }

  void stop() { table_.reset(); }

 private:
  GstVideoFilter* const element_;
  std::optional<codecs::ColourTable> table_;
  std::uint32_t threads_ = 1;
};

using Self = ElementInstance<GstVideoFilter, LeanToneMapper>;

GstCaps* transform_caps(GstBaseTransform* /*element*/, GstPadDirection direction, GstCaps* caps,
                        GstCaps* filter) {
  return changed_caps(caps, filter, [&](GstStructure* fields) {
    gst_structure_remove_fields(fields, "format", "colorimetry", "mastering-display-info",
                                "content-light-level", nullptr);
    if (direction == GST_PAD_SINK) {
      gst_structure_set(fields, "colorimetry", G_TYPE_STRING, "bt709", nullptr);
    }
  });
}

void init_class(gpointer type_class, gpointer /*data*/) noexcept {
  static_cast<GObjectClass*>(type_class)->finalize = Self::finalize<gst_video_filter_get_type>;
  MaxThreads::install_alone<Self>(type_class);
  describe_class(type_class, "video/x-raw,format={I420_10LE,P010_10LE},width=[1,16384],height=[1,16384]",
                 "video/x-raw,format={I420,NV12},width=[1,16384],height=[1,16384],colorimetry=bt709",
                 "Lean tone mapper", "Filter/Converter/Video",
                 "Makes BT.709 of HDR, through a table from libavfilter");
  auto* transform_class = static_cast<GstBaseTransformClass*>(type_class);
  transform_class->transform_caps = transform_caps;
  transform_class->stop = Self::forward<&LeanToneMapper::stop>;
  auto* filter_class = static_cast<GstVideoFilterClass*>(type_class);
  filter_class->set_info = Self::forward<&LeanToneMapper::set_info>;
  filter_class->transform_frame = Self::forward_flow<&LeanToneMapper::convert>;
}

}  // namespace

bool register_lean_tone_mapper(GstPlugin* plugin) {
  return Self::register_element(plugin, "leantonemap", "GstLeanToneMap", GST_TYPE_VIDEO_FILTER, init_class,
                                Self::init);
}

}  // namespace tidepool::gst
