#include <algorithm>
#include <array>

#include "gst-plugin/codecs/lean/encoder.h"
#include "gst-plugin/elements/elements.h"
#include "gst-plugin/elements/glue.h"

namespace tidepool::gst {
namespace {

using codecs::EncoderLibrary;
using codecs::LeanEncoderElement;
using codecs::LeanEncoderSettings;
using Self = ElementInstance<GstVideoEncoder, LeanEncoderElement>;

struct LeanEncoderVariant {
  EncoderLibrary library;
  const char* element;
  const char* type;
  const char* title;
  double worst_quality;
  gint max_lookahead;
};

constexpr std::array variants{
    LeanEncoderVariant{EncoderLibrary::x264, "leanx264enc", "GstLeanX264Enc", "Lean x264 H.264 encoder", 51,
                       250},
    LeanEncoderVariant{EncoderLibrary::x265, "leanx265enc", "GstLeanX265Enc", "Lean x265 HEVC encoder", 51,
                       250},
    LeanEncoderVariant{EncoderLibrary::svt_av1, "leanav1enc", "GstLeanAV1Enc", "Lean SVT-AV1 encoder", 63,
                       80},
    LeanEncoderVariant{EncoderLibrary::vpx_vp9, "leanvp9enc", "GstLeanVP9Enc", "Lean libvpx VP9 encoder", 63,
                       25},
};

using Number = IntProperty<LeanEncoderSettings>;

constexpr std::array numbers{
    Number{"bitrate", "In kbit/s (0 = constant quality)", 0, 2'000'000, &LeanEncoderSettings::bitrate_kbps},
    Number{"max-bitrate", "A ceiling in kbit/s (0 = none)", 0, 2'000'000,
           &LeanEncoderSettings::max_bitrate_kbps},
    Number{"rc-lookahead", "Frames of lookahead (-1 = by the speed)", -1, 250,
           &LeanEncoderSettings::lookahead},
    Number{"b-frames", "B-frames in a row (-1 = by the speed)", -1, 16, &LeanEncoderSettings::b_frames},
    Number{"ref-frames", "Reference frames (0 = by the speed)", 0, 16, &LeanEncoderSettings::ref_frames},
    Number{"key-int-max", "The most frames from one keyframe to the next (0 = 250)", 0, G_MAXINT,
           &LeanEncoderSettings::keyframe_interval},
    Number{"threads", "Threads (0 = by the CPUs that the process may use)", 0, 128,
           &LeanEncoderSettings::threads},
    Number{"sync-lookahead", "Frames queued for the lookahead's thread (-1 = by the CPUs)", -1, 250,
           &LeanEncoderSettings::sync_lookahead},
};

enum LeanEncoderProperty : guint { speed = 1, quality, rate_control, scene_cut, h264_profile, first_number };

GType speed_type() {
  static constexpr std::array<GEnumValue, 11> values{{{0, "Ultra fast", "ultrafast"},
                                                      {1, "Super fast", "superfast"},
                                                      {2, "Very fast", "veryfast"},
                                                      {3, "Faster", "faster"},
                                                      {4, "Fast", "fast"},
                                                      {5, "Medium", "medium"},
                                                      {6, "Slow", "slow"},
                                                      {7, "Slower", "slower"},
                                                      {8, "Very slow", "veryslow"},
                                                      {9, "Placebo", "placebo"},
                                                      {}}};
  static const GType type = g_enum_register_static("TidepoolSpeed", values.data());
  return type;
}

GType rate_control_type() {
  static constexpr std::array<GEnumValue, 3> values{
      {{0, "On average", "vbr"}, {1, "All the time", "cbr"}, {}}};
  static const GType type = g_enum_register_static("TidepoolRateControl", values.data());
  return type;
}

void write(LeanEncoderSettings& settings, guint id, const GValue* value) {
  if (id == speed) {
    settings.speed = static_cast<codecs::SpeedPreset>(g_value_get_enum(value));
  } else if (id == quality) {
    settings.quality =
        g_value_get_double(value) < 0 ? std::nullopt : std::optional{g_value_get_double(value)};
  } else if (id == rate_control) {
    settings.constant_bitrate = g_value_get_enum(value) != 0;
  } else if (id == scene_cut) {
    settings.scene_cut = g_value_get_boolean(value) != FALSE;
  } else if (id == h264_profile) {
    settings.profile = static_cast<codecs::H264Profile>(g_value_get_enum(value));
  } else {
    numbers.at(id - first_number).write(settings, g_value_get_int(value));
  }
}

void read(const LeanEncoderSettings& settings, guint id, GValue* value) {
  if (id == speed) {
    g_value_set_enum(value, static_cast<gint>(settings.speed));
  } else if (id == quality) {
    g_value_set_double(value, settings.quality.value_or(-1));
  } else if (id == rate_control) {
    g_value_set_enum(value, settings.constant_bitrate ? 1 : 0);
  } else if (id == scene_cut) {
    g_value_set_boolean(value, settings.scene_cut ? TRUE : FALSE);
  } else if (id == h264_profile) {
    g_value_set_enum(value, static_cast<gint>(settings.profile));
  } else {
    g_value_set_int(value, numbers.at(id - first_number).read(settings));
  }
}

void install_properties(GObjectClass* object_class, const LeanEncoderVariant& variant) {
  const auto install = [&](guint id, GParamSpec* spec) {
    g_object_class_install_property(object_class, id, spec);
  };
  install(speed, g_param_spec_enum("speed-preset", nullptr, "Speed against compression", speed_type(),
                                   static_cast<gint>(LeanEncoderSettings{}.speed), set_before_start));
  install(quality,
          g_param_spec_double("quality", nullptr, "The CRF; lower is better (-1 = the codec's usual one)", -1,
                              variant.worst_quality, -1, set_before_start));
  install(rate_control, g_param_spec_enum("rate-control", nullptr, "How a bitrate is kept",
                                          rate_control_type(), 0, set_before_start));
  install(scene_cut,
          g_param_spec_boolean("scene-cut", nullptr, "Let the library add keyframes where the scene changes",
                               TRUE, set_before_start));
  if (variant.library == EncoderLibrary::x264) {
    install(h264_profile, codecs::h264_profile_property("TidepoolX264Profile", set_before_start));
  }
  for (guint id = first_number; Number number : numbers) {
    if (number.optional == &LeanEncoderSettings::lookahead) {
      number.max = variant.max_lookahead;
    }
    const bool needs_reordering = number.optional == &LeanEncoderSettings::b_frames ||
                                  number.optional == &LeanEncoderSettings::ref_frames;
    const bool needs_x264 = number.optional == &LeanEncoderSettings::sync_lookahead;
    if (needs_x264 ? variant.library == EncoderLibrary::x264
                   : !needs_reordering || codecs::reorders(variant.library)) {
      number.install(object_class, id);
    }
    ++id;
  }
}

gboolean propose_allocation(GstVideoEncoder* /*element*/, GstQuery* query) {
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  return TRUE;
}

void init_class(gpointer type_class, gpointer /*data*/) noexcept {
  const auto& variant = Self::variant_of<LeanEncoderVariant>(type_class);
  auto* object_class = static_cast<GObjectClass*>(type_class);
  object_class->set_property = [](GObject* object, guint id, const GValue* value, GParamSpec* /*spec*/) {
    guarded([&] { Self::of(object).settings.update([&](auto& settings) { write(settings, id, value); }); });
  };
  object_class->get_property = [](GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
    guarded([&] { read(Self::of(object).settings.read(), id, value); });
  };
  object_class->finalize = Self::finalize<gst_video_encoder_get_type>;
  install_properties(object_class, variant);
  describe_class(type_class, "video/x-raw,format={I420,I420_10LE},width=[2,16384,2],height=[2,16384,2]",
                 codecs::coded_caps(variant.library), variant.title, "Codec/Encoder/Video",
                 "Encodes without keeping the frames that the library has copied");

  auto* encoder_class = static_cast<GstVideoEncoderClass*>(type_class);
  encoder_class->stop = Self::forward<&LeanEncoderElement::stop>;
  encoder_class->flush = Self::forward<&LeanEncoderElement::flush>;
  encoder_class->set_format = Self::forward<&LeanEncoderElement::set_format>;
  encoder_class->finish = Self::forward_flow<&LeanEncoderElement::finish>;
  encoder_class->propose_allocation = propose_allocation;
  encoder_class->handle_frame = Self::forward_frame<&LeanEncoderElement::encode>;
}

void init_instance(GTypeInstance* instance, gpointer type_class) {
  Self::create(instance, Self::variant_of<LeanEncoderVariant>(type_class).library);
}

}  // namespace

bool register_lean_encoders(GstPlugin* plugin) {
  return std::ranges::all_of(variants, [&](const LeanEncoderVariant& variant) {
    return Self::register_element(plugin, variant.element, variant.type, GST_TYPE_VIDEO_ENCODER, init_class,
                                  init_instance, &variant);
  });
}

}  // namespace tidepool::gst
