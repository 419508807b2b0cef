#include <atomic>

#include <fmt/core.h>
#include <gst/video/gstvideofilter.h>

#include "gst-plugin/elements/glue.h"
#include "gst-plugin/elements/lean_elements.h"
#include "gst-plugin/lib/codecs/conversions.h"
#include "gst-plugin/lib/codecs/scaler.h"
#include "gst-plugin/lib/messages.h"

namespace tidepool::gst {
namespace {

/// The C++ side of `leanconvert`. The base class keeps its calls apart.
class Converter {
 public:
  explicit Converter(GstVideoFilter* element) : element_(element) {}

  std::atomic<bool> keep_colour = false;

  [[nodiscard]] Owned<GstCaps> fixate(GstPadDirection direction, const GstCaps* given,
                                      Owned<GstCaps> allowed) const {
    auto closest = codecs::closest_to(given, std::move(allowed));
    if (keep_colour && first_output_ && direction == GST_PAD_SINK) {
      return codecs::with_colour_of(first_output_.get(), std::move(closest));
    }
    return closest;
  }

  bool set_info(GstCaps* /*input*/, GstVideoInfo* from, GstCaps* output, GstVideoInfo* to) {
    if (!first_output_) {
      first_output_ = retain(output);
    }
    const bool idle = gst_video_info_is_equal(from, to) != FALSE;
    gst_base_transform_set_passthrough(GST_BASE_TRANSFORM(element_), idle ? TRUE : FALSE);
    scaler_.reset();
    return idle ||
           reported(codecs::Scaler::create(*from, *to).map([&](auto made) { scaler_ = std::move(made); }));
  }

  GstFlowReturn convert(GstVideoFrame* from, GstVideoFrame* to) {
    return scaler_ && reported(scaler_->convert(*from, *to)) ? GST_FLOW_OK : GST_FLOW_ERROR;
  }

  void stop() { first_output_.reset(); }

 private:
  [[nodiscard]] bool reported(const Result<>& outcome) const {
    if (!outcome) {
      post_error(GST_ELEMENT_CAST(element_), outcome.error());
    }
    return outcome.has_value();
  }

  GstVideoFilter* const element_;
  std::unique_ptr<codecs::Scaler> scaler_;
  Owned<GstCaps> first_output_;
};

using Self = Instance<GstVideoFilter, Converter>;

constexpr guint keep_colour = 1;

GstCaps* transform_caps(GstBaseTransform* /*element*/, GstPadDirection /*direction*/, GstCaps* caps,
                        GstCaps* filter) {
  auto all = codecs::convertible(caps);
  return filter == nullptr ? all.release()
                           : gst_caps_intersect_full(filter, all.get(), GST_CAPS_INTERSECT_FIRST);
}

GstCaps* fixate_caps(GstBaseTransform* element, GstPadDirection direction, GstCaps* given, GstCaps* allowed) {
  return guarded(nullptr,
                 [&] { return Self::of(element).fixate(direction, given, adopt(allowed)).release(); });
}

void init_class(gpointer type_class, gpointer /*data*/) noexcept {
  auto* object_class = static_cast<GObjectClass*>(type_class);
  object_class->set_property = [](GObject* object, guint /*id*/, const GValue* value, GParamSpec* /*spec*/) {
    Self::of(object).keep_colour = g_value_get_boolean(value) != FALSE;
  };
  object_class->get_property = [](GObject* object, guint /*id*/, GValue* value, GParamSpec* /*spec*/) {
    g_value_set_boolean(value, Self::of(object).keep_colour ? TRUE : FALSE);
  };
  object_class->finalize = Self::finalize<gst_video_filter_get_type>;
  g_object_class_install_property(
      object_class, keep_colour,
      g_param_spec_boolean("keep-colour", nullptr, "Keep the first output's colour when the input's changes",
                           FALSE, set_before_start));
  const std::string caps =
      fmt::format("video/x-raw,format={},width=[1,16384],height=[1,16384]", codecs::scalable_formats);
  describe_class(type_class, caps, caps, "Lean video converter", "Filter/Converter/Video/Scaler",
                 "Scales and converts in one pass, with zimg");
  auto* transform_class = static_cast<GstBaseTransformClass*>(type_class);
  transform_class->transform_caps = transform_caps;
  transform_class->fixate_caps = fixate_caps;
  transform_class->stop = Self::forward<&Converter::stop>;
  auto* filter_class = static_cast<GstVideoFilterClass*>(type_class);
  filter_class->set_info = Self::forward<&Converter::set_info>;
  filter_class->transform_frame = Self::forward_flow<&Converter::convert>;
}

}  // namespace

bool register_lean_converter(GstPlugin* plugin) {
  return register_unranked(
      plugin, "leanconvert", "GstLeanConvert", GST_TYPE_VIDEO_FILTER,
      {sizeof(GstVideoFilterClass), nullptr, nullptr, init_class, nullptr, nullptr, sizeof(Self), 0,
       [](GTypeInstance* instance, gpointer /*type_class*/) { Self::create(instance); }});
}

}  // namespace tidepool::gst
