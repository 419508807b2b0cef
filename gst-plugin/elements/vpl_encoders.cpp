#include <algorithm>
#include <array>
#include <string>

#include "gst-plugin/codecs/vpl/encoder_element.h"
#include "gst-plugin/elements/elements.h"
#include "gst-plugin/elements/glue.h"

namespace tidepool::gst {
namespace {

using vpl::VplEncoderElement;
using vpl::VplSettings;

struct VplEncoderVariant {
  vpl::VplCodec codec;
  const char* element;
  const char* type;
  const char* title;
  const char* formats;
};

constexpr std::array variants{
    VplEncoderVariant{vpl::VplCodec::h264, "vplh264enc", "GstVplH264Enc", "oneVPL H.264 encoder", "NV12"},
    VplEncoderVariant{vpl::VplCodec::hevc, "vplh265enc", "GstVplH265Enc", "oneVPL HEVC encoder",
                      "{NV12,P010_10LE}"},
    VplEncoderVariant{vpl::VplCodec::av1, "vplav1enc", "GstVplAV1Enc", "oneVPL AV1 encoder",
                      "{NV12,P010_10LE}"},
    VplEncoderVariant{vpl::VplCodec::vp9, "vplvp9enc", "GstVplVP9Enc", "oneVPL VP9 encoder",
                      "{NV12,P010_10LE}"},
};

using Number = IntProperty<VplSettings>;

constexpr std::array numbers{
    Number{"bitrate", "In kbit/s, for vbr, cbr and qvbr", 1, 2'000'000, nullptr, &VplSettings::bitrate_kbps},
    Number{"max-bitrate", "In kbit/s, for vbr and qvbr (-1 = the runtime's choice)", -1, 2'000'000,
           &VplSettings::max_bitrate_kbps},
    Number{"quality", "For icq and qvbr, 1 to 51; for cqp, the codec's quantiser. Lower is better", 1, 255,
           nullptr, &VplSettings::quality},
    Number{"target-usage", "From 1, the best, to 7, the fastest", 1, 7, nullptr, &VplSettings::target_usage},
    Number{"async-depth", "Frames under way at once", 1, 64, nullptr, &VplSettings::async_depth},
    Number{"rc-lookahead", "Frames of lookahead (0 = off)", 0, 250, nullptr, &VplSettings::lookahead},
    Number{"b-frames", "B-frames in a row (-1 = the runtime's choice)", -1, 31, &VplSettings::b_frames},
    Number{"ref-frames", "Reference frames (-1 = the runtime's choice)", -1, 16, &VplSettings::ref_frames},
    Number{"key-int-max", "Frames from one keyframe to the next (-1 = the runtime's choice)", -1, 65535,
           &VplSettings::keyframe_interval},
};

enum VplEncoderProperty : guint {
  rate_control = 1,
  low_power,
  device_path,
  gpu_copies,
  cpu_copies,
  chosen_b_frames,
  chosen_ref_frames,
  chosen_low_power,
  vpl_profile,
  first_number
};

using Self = ElementInstance<GstVideoEncoder, VplEncoderElement>;

GstVideoEncoderClass* parent_class() {
  return static_cast<GstVideoEncoderClass*>(g_type_class_peek(GST_TYPE_VIDEO_ENCODER));
}

GType rate_control_type() {
  // The values follow the order of VplRateControl.
  static constexpr std::array<GEnumValue, 6> values{{{0, "Variable bitrate", "vbr"},
                                                     {1, "Constant bitrate", "cbr"},
                                                     {2, "Constant quality", "icq"},
                                                     {3, "Constant quantiser", "cqp"},
                                                     {4, "Constant quality within the bitrates", "qvbr"},
                                                     {}}};
  static const GType type = g_enum_register_static("TidepoolVplRateControl", values.data());
  return type;
}

GType low_power_type() {
  static constexpr std::array<GEnumValue, 4> values{
      {{-1, "Only where the GPU has no other encoder", "auto"}, {0, "Off", "false"}, {1, "On", "true"}, {}}};
  static const GType type = g_enum_register_static("TidepoolVplLowPower", values.data());
  return type;
}

void write(vpl::VplProperties& properties, guint id, const GValue* value) {
  if (id == rate_control) {
    properties.settings.rate_control = static_cast<vpl::VplRateControl>(g_value_get_enum(value));
  } else if (id == low_power) {
    properties.settings.low_power =
        g_value_get_enum(value) < 0 ? std::nullopt : std::optional{g_value_get_enum(value) > 0};
  } else if (id == vpl_profile) {
    properties.settings.profile = static_cast<codecs::H264Profile>(g_value_get_enum(value));
  } else if (id == device_path) {
    properties.device_path = take_string(g_value_dup_string(value));
  } else {
    numbers.at(id - first_number).write(properties.settings, g_value_get_int(value));
  }
}

void read(const VplEncoderElement& state, guint id, GValue* value) {
  const auto [settings, path] = state.properties.read();
  const vpl::VplEncoderStats stats = state.stats.read();
  switch (id) {
    case rate_control:
      g_value_set_enum(value, static_cast<gint>(settings.rate_control));
      break;
    case low_power:
      g_value_set_enum(value, settings.low_power ? static_cast<gint>(*settings.low_power) : -1);
      break;
    case vpl_profile:
      g_value_set_enum(value, static_cast<gint>(settings.profile));
      break;
    case device_path:
      g_value_set_string(value, path.empty() ? nullptr : path.c_str());
      break;
    case gpu_copies:
      g_value_set_uint64(value, stats.gpu_copies);
      break;
    case cpu_copies:
      g_value_set_uint64(value, stats.cpu_copies);
      break;
    case chosen_b_frames:
      g_value_set_uint(value, stats.chosen.b_frames.value_or(0));
      break;
    case chosen_ref_frames:
      g_value_set_uint(value, stats.chosen.ref_frames.value_or(0));
      break;
    case chosen_low_power:
      g_value_set_boolean(value, stats.chosen.low_power.value_or(false) ? TRUE : FALSE);
      break;
    default:
      g_value_set_int(value, numbers.at(id - first_number).read(settings));
  }
}

void install_properties(GObjectClass* object_class) {
  constexpr auto flags = set_before_start;
  const auto install = [&](guint id, GParamSpec* spec) {
    g_object_class_install_property(object_class, id, spec);
  };
  install(rate_control,
          g_param_spec_enum("rate-control", nullptr, "How bits are spent", rate_control_type(), 0, flags));
  install(low_power, g_param_spec_enum("low-power", nullptr, "Use the fixed-function encoder",
                                       low_power_type(), -1, flags));
  install(device_path,
          g_param_spec_string("device-path", nullptr, "The render node (default: the first Intel GPU)",
                              nullptr, G_PARAM_READWRITE));
  install(gpu_copies, g_param_spec_uint64("gpu-copies", nullptr, "Frames that the runtime copied to the GPU",
                                          0, G_MAXUINT64, 0, G_PARAM_READABLE));
  install(cpu_copies, g_param_spec_uint64("cpu-copies", nullptr, "Frames that the CPU copied to the GPU", 0,
                                          G_MAXUINT64, 0, G_PARAM_READABLE));
  const char* chosen = "What the runtime went by, once the stream has started";
  install(chosen_b_frames,
          g_param_spec_uint("chosen-b-frames", nullptr, chosen, 0, G_MAXUINT, 0, G_PARAM_READABLE));
  install(chosen_ref_frames,
          g_param_spec_uint("chosen-ref-frames", nullptr, chosen, 0, G_MAXUINT, 0, G_PARAM_READABLE));
  install(chosen_low_power,
          g_param_spec_boolean("chosen-low-power", nullptr, chosen, FALSE, G_PARAM_READABLE));
  for (guint id = first_number; const Number& number : numbers) {
    number.install(object_class, id++);
  }
}

template <auto GstVideoEncoderClass::* Parent>
gboolean query(GstVideoEncoder* element, GstQuery* asked) {
  const bool answered = GST_QUERY_TYPE(asked) == GST_QUERY_CONTEXT &&
                        Self::forward<&VplEncoderElement::answer_context_query>(element, asked) != FALSE;
  return answered ? TRUE : (parent_class()->*Parent)(element, asked);
}

std::string input_caps(const VplEncoderVariant& variant) {
  const std::string raw = std::string{",format="} + variant.formats +
                          ",width=[16,16384,2],height=[16,16384,2],interlace-mode=progressive";
  return "video/x-raw(memory:VAMemory)" + raw + ";video/x-raw" + raw;
}

void init_class(gpointer type_class, gpointer /*data*/) noexcept {
  const auto& variant = Self::variant_of<VplEncoderVariant>(type_class);
  auto* object_class = static_cast<GObjectClass*>(type_class);
  object_class->set_property = [](GObject* object, guint id, const GValue* value, GParamSpec* /*spec*/) {
    guarded(
        [&] { Self::of(object).properties.update([&](auto& properties) { write(properties, id, value); }); });
  };
  object_class->get_property = [](GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
    guarded([&] { read(Self::of(object), id, value); });
  };
  object_class->finalize = Self::finalize<gst_video_encoder_get_type>;
  install_properties(object_class);
  if (variant.codec == vpl::VplCodec::h264) {
    g_object_class_install_property(object_class, vpl_profile,
                                    codecs::h264_profile_property("TidepoolVplProfile", set_before_start));
  }

  describe_class(type_class, input_caps(variant), vpl::coded_caps(variant.codec), variant.title,
                 "Codec/Encoder/Video/Hardware",
                 "Encodes on an Intel GPU, with any async depth and lookahead");

  auto* encoder_class = static_cast<GstVideoEncoderClass*>(type_class);
  encoder_class->open = Self::forward<&VplEncoderElement::open>;
  encoder_class->close = Self::forward<&VplEncoderElement::close>;
  encoder_class->stop = encoder_class->flush = Self::forward<&VplEncoderElement::flush>;
  encoder_class->set_format = Self::forward<&VplEncoderElement::set_format>;
  encoder_class->propose_allocation = Self::forward<&VplEncoderElement::propose_allocation>;
  encoder_class->sink_query = query<&GstVideoEncoderClass::sink_query>;
  encoder_class->src_query = query<&GstVideoEncoderClass::src_query>;
  encoder_class->handle_frame = Self::forward_frame<&VplEncoderElement::encode>;
  encoder_class->finish = Self::forward_flow<&VplEncoderElement::finish>;
}

void init_instance(GTypeInstance* instance, gpointer type_class) noexcept {
  Self::create(instance, Self::variant_of<VplEncoderVariant>(type_class).codec);
  // Accept caps without an interlace mode, which means progressive.
  GST_PAD_SET_ACCEPT_INTERSECT(GST_VIDEO_ENCODER_SINK_PAD(instance));
}

}  // namespace

bool register_vpl_encoders(GstPlugin* plugin) {
  return std::ranges::all_of(variants, [&](const VplEncoderVariant& variant) {
    return Self::register_element(plugin, variant.element, variant.type, GST_TYPE_VIDEO_ENCODER, init_class,
                                  init_instance, &variant);
  });
}

}  // namespace tidepool::gst
