#include <algorithm>
#include <array>
#include <atomic>

#include <fmt/format.h>
#include <gst/video/gstvideofilter.h>

#include "gst-plugin/codecs/lean/conversions.h"
#include "gst-plugin/codecs/lean/rotation.h"
#include "gst-plugin/codecs/lean/scaler.h"
#include "gst-plugin/elements/elements.h"
#include "gst-plugin/elements/glue.h"
#include "gst-plugin/elements/max_threads.h"
#include "gst-plugin/support/crop_area.h"
#include "gst-plugin/support/messages.h"

namespace tidepool::gst {
namespace {

/// Returns a view of an area of a mapped frame, which keeps ownership. In packed formats the left edge is
/// rounded down to a whole pixel group.
GstVideoFrame view_of(GstVideoFrame frame, const GstVideoRectangle& area) {
  const GstVideoFormatInfo* format = frame.info.finfo;
  const gint left = format->n_planes == 1 ? GST_ROUND_DOWN_N(area.x, 1 << format->w_sub[1]) : area.x;
  for (guint plane = 0; plane < format->n_planes; ++plane) {
    std::array<gint, GST_VIDEO_MAX_COMPONENTS> components{};
    gst_video_format_info_component(format, plane, components.data());
    const gint component = components.front();
    frame.data[plane] = static_cast<guint8*>(frame.data[plane]) +
                        std::ptrdiff_t{area.y >> format->h_sub[component]} * frame.info.stride[plane] +
                        std::ptrdiff_t{left >> format->w_sub[component]} * format->pixel_stride[component];
  }
  frame.info.width = area.w;
  frame.info.height = area.h;
  return frame;
}

/// Implements `leanconvert`. GstBaseTransform serialises the calls.
class LeanConverter {
 public:
  explicit LeanConverter(GstVideoFilter* element) : element_(element) {}

  std::atomic<bool> keep_colour = false;
  std::atomic<bool> always_copy = false;
  /// The pixels to crop at the left, top, right and bottom, and the width and height that they are meant for.
  std::array<std::atomic<guint>, 6> crop{};
  std::atomic<GstVideoOrientationMethod> video_direction = GST_VIDEO_ORIENTATION_IDENTITY;
  MaxThreads max_threads;

  /// Whether the output differs from the input even if their caps are equal.
  [[nodiscard]] bool changes_geometry() const {
    return video_direction != GST_VIDEO_ORIENTATION_IDENTITY ||
           std::any_of(crop.begin(), crop.begin() + 4, [](guint pixels) { return pixels > 0; });
  }

  /// The caps as they are on the other side of the rotation.
  [[nodiscard]] Owned<GstCaps> rotated(const GstCaps* caps) const {
    return codecs::transposes(video_direction) ? codecs::on_their_side(caps) : adopt(gst_caps_copy(caps));
  }

  [[nodiscard]] Owned<GstCaps> fixate(GstPadDirection direction, const GstCaps* given,
                                      Owned<GstCaps> allowed) const {
    auto closest = codecs::closest_to(rotated(given).get(), std::move(allowed));
    if (keep_colour && first_output_ && direction == GST_PAD_SINK) {
      return codecs::with_colour_of(first_output_.get(), std::move(closest));
    }
    return closest;
  }

  bool set_info(GstCaps* /*input*/, GstVideoInfo* from, GstCaps* output, GstVideoInfo* to) {
    if (!first_output_) {
      first_output_ = retain(output);
    }
    area_ = CropMargins{{crop[0], crop[1], crop[2], crop[3]}, crop[4], crop[5]}.area_in(*from);
    GstVideoInfo cropped = *from;
    cropped.width = area_.w;
    cropped.height = area_.h;
    if (video_direction > GST_VIDEO_ORIENTATION_UR_LL) {
      return check(fail(errc::unsupported_setting, "video-direction must name a rotation or a flip"));
    }
    const bool unchanged = !always_copy && video_direction == GST_VIDEO_ORIENTATION_IDENTITY &&
                           gst_video_info_is_equal(from, to) != FALSE &&
                           gst_video_info_is_equal(from, &cropped) != FALSE;
    gst_base_transform_set_passthrough(GST_BASE_TRANSFORM(element_), unchanged ? TRUE : FALSE);
    scaler_.reset();
    return unchanged || check(codecs::Scaler::create(cropped, *to, video_direction, max_threads.count())
                                  .map([&](auto made) { scaler_ = std::move(made); }));
  }

  GstFlowReturn convert(GstVideoFrame* from, GstVideoFrame* to) {
    return scaler_ && check(scaler_->convert(view_of(*from, area_), *to)) ? GST_FLOW_OK : GST_FLOW_ERROR;
  }

  void stop() { first_output_.reset(); }

 private:
  /// Posts the error, if there is one, and returns whether `outcome` succeeded.
  [[nodiscard]] bool check(const Result<>& outcome) const {
    if (!outcome) {
      post_error(GST_ELEMENT_CAST(element_), outcome.error());
    }
    return outcome.has_value();
  }

  GstVideoFilter* const element_;
  std::unique_ptr<codecs::Scaler> scaler_;
  GstVideoRectangle area_{};
  Owned<GstCaps> first_output_;
};

using Self = ElementInstance<GstVideoFilter, LeanConverter>;

constexpr guint keep_colour = 1;
constexpr guint always_copy = 2;
constexpr guint video_direction = 3;
constexpr guint max_threads = 4;
constexpr guint first_crop = 5;
constexpr std::array crop_names{"crop-left", "crop-top", "crop-right", "crop-bottom"};

GstCaps* transform_caps(GstBaseTransform* element, GstPadDirection /*direction*/, GstCaps* caps,
                        GstCaps* filter) {
  return filtered_caps(codecs::convertible(Self::of(element).rotated(caps).get()), filter);
}

GstCaps* fixate_caps(GstBaseTransform* element, GstPadDirection direction, GstCaps* given, GstCaps* allowed) {
  return guarded(nullptr,
                 [&] { return Self::of(element).fixate(direction, given, adopt(allowed)).release(); });
}

void init_class(gpointer type_class, gpointer /*data*/) noexcept {
  auto* object_class = static_cast<GObjectClass*>(type_class);
  object_class->set_property = [](GObject* object, guint id, const GValue* value, GParamSpec* /*spec*/) {
    if (id == keep_colour) {
      Self::of(object).keep_colour = g_value_get_boolean(value) != FALSE;
    } else if (id == always_copy) {
      Self::of(object).always_copy = g_value_get_boolean(value) != FALSE;
    } else if (id == video_direction) {
      Self::of(object).video_direction = static_cast<GstVideoOrientationMethod>(g_value_get_enum(value));
    } else if (id == max_threads) {
      Self::of(object).max_threads.chosen = g_value_get_uint(value);
    } else {
      Self::of(object).crop[id - first_crop] = g_value_get_uint(value);
    }
    // If passthrough were preferred, an upstream scaler would be asked for the output size, and the crop or
    // the rotation would apply to the scaled picture.
    gst_base_transform_set_prefer_passthrough(GST_BASE_TRANSFORM(object),
                                              Self::of(object).changes_geometry() ? FALSE : TRUE);
  };
  object_class->get_property = [](GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
    if (id == keep_colour) {
      g_value_set_boolean(value, Self::of(object).keep_colour ? TRUE : FALSE);
    } else if (id == always_copy) {
      g_value_set_boolean(value, Self::of(object).always_copy ? TRUE : FALSE);
    } else if (id == video_direction) {
      g_value_set_enum(value, Self::of(object).video_direction);
    } else if (id == max_threads) {
      g_value_set_uint(value, Self::of(object).max_threads.chosen);
    } else {
      g_value_set_uint(value, Self::of(object).crop[id - first_crop]);
    }
  };
  object_class->finalize = Self::finalize<gst_video_filter_get_type>;
  g_object_class_install_property(
      object_class, keep_colour,
      g_param_spec_boolean("keep-colour", nullptr, "Keep the first output's colour when the input's changes",
                           FALSE, set_before_start));
  g_object_class_install_property(
      object_class, always_copy,
      g_param_spec_boolean("always-copy", nullptr, "Write new frames even if there is nothing to convert",
                           FALSE, set_before_start));
  g_object_class_install_property(
      object_class, video_direction,
      g_param_spec_enum("video-direction", nullptr, "How to rotate or flip the picture after it is cropped",
                        GST_TYPE_VIDEO_ORIENTATION_METHOD, GST_VIDEO_ORIENTATION_IDENTITY, set_before_start));
  MaxThreads::install(object_class, max_threads);
  guint next_id = first_crop;
  for (const char* name : crop_names) {
    g_object_class_install_property(
        object_class, next_id++,
        g_param_spec_uint(name, nullptr, "Pixels to cut from this side of the input before it is scaled", 0,
                          16384, 0, set_before_start));
  }
  for (const char* name : {"crop-input-width", "crop-input-height"}) {
    g_object_class_install_property(
        object_class, next_id++,
        g_param_spec_uint(name, nullptr,
                          "The input size that the crop is for; it is scaled to any other size", 0, 16384, 0,
                          set_before_start));
  }
  const std::string caps =
      fmt::format("video/x-raw,format={},width=[1,16384],height=[1,16384]", codecs::scalable_formats);
  describe_class(type_class, caps, caps, "Lean video converter", "Filter/Converter/Video/Scaler",
                 "Scales, converts and rotates in one pass, with zimg");
  auto* transform_class = static_cast<GstBaseTransformClass*>(type_class);
  transform_class->transform_caps = transform_caps;
  transform_class->fixate_caps = fixate_caps;
  transform_class->stop = Self::forward<&LeanConverter::stop>;
  auto* filter_class = static_cast<GstVideoFilterClass*>(type_class);
  filter_class->set_info = Self::forward<&LeanConverter::set_info>;
  filter_class->transform_frame = Self::forward_flow<&LeanConverter::convert>;
}

}  // namespace

bool register_lean_converter(GstPlugin* plugin) {
  return Self::register_element(plugin, "leanconvert", "GstLeanConvert", GST_TYPE_VIDEO_FILTER, init_class,
                                Self::init);
}

}  // namespace tidepool::gst
