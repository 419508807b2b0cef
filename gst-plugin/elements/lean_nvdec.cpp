#include "gst-plugin/codecs/nvdec/decoder.h"
#include "gst-plugin/elements/elements.h"
#include "gst-plugin/elements/glue.h"

namespace tidepool::gst {
namespace {

using nvdec::NvdecDecoderElement;
using Self = ElementInstance<GstVideoDecoder, NvdecDecoderElement>;

enum NvdecProperty : std::uint8_t { device = 1, least_width, least_height };

void set_property(GObject* object, guint id, const GValue* value, GParamSpec* /*spec*/) {
  NvdecDecoderElement& self = Self::of(object);
  if (id == device) {
    guarded([&] { self.device.update([&](auto& name) { name = take_string(g_value_dup_string(value)); }); });
  } else {
    (id == least_width ? self.least_width : self.least_height) = g_value_get_uint(value);
  }
}

void get_property(GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
  const NvdecDecoderElement& self = Self::of(object);
  if (id == device) {
    guarded([&] { g_value_set_string(value, self.device.read().c_str()); });
  } else {
    g_value_set_uint(value, id == least_width ? self.least_width : self.least_height);
  }
}

gboolean source_query(GstVideoDecoder* element, GstQuery* query) {
  const auto* base = static_cast<GstVideoDecoderClass*>(g_type_class_peek(GST_TYPE_VIDEO_DECODER));
  return guarded(false, [&] { return Self::of(element).answer(query); }) ? TRUE
                                                                         : base->src_query(element, query);
}

void init_class(gpointer type_class, gpointer /*data*/) noexcept {
  auto* object_class = static_cast<GObjectClass*>(type_class);
  object_class->set_property = set_property;
  object_class->get_property = get_property;
  object_class->finalize = Self::finalize<gst_video_decoder_get_type>;
  g_object_class_install_property(
      object_class, device,
      g_param_spec_string("device", nullptr, "The GPU's UUID, or cuda:N (empty = the first)", "",
                          static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS)));
  g_object_class_install_property(
      object_class, least_width,
      g_param_spec_uint("least-width", nullptr,
                        "Halve pictures that are then still this wide (0 and 0 = never)", 0, G_MAXINT, 0,
                        set_before_start));
  g_object_class_install_property(
      object_class, least_height,
      g_param_spec_uint("least-height", nullptr,
                        "Halve pictures that are then still this high (0 and 0 = never)", 0, G_MAXINT, 0,
                        set_before_start));
  describe_class(type_class, nvdec::decodable_caps, "video/x-raw,format={NV12,P010_10LE}",
                 "Lean NVDEC decoder", "Codec/Decoder/Video/Hardware",
                 "Decodes on an NVIDIA GPU, and downloads into pooled frames");

  auto* decoder_class = static_cast<GstVideoDecoderClass*>(type_class);
  decoder_class->open = Self::forward<&NvdecDecoderElement::open>;
  decoder_class->close = Self::forward<&NvdecDecoderElement::close>;
  decoder_class->stop = Self::forward<&NvdecDecoderElement::stop>;
  decoder_class->flush = Self::forward<&NvdecDecoderElement::flush>;
  decoder_class->set_format = Self::forward<&NvdecDecoderElement::set_format>;
  decoder_class->sink_event = Self::forward<&NvdecDecoderElement::sink_event>;
  decoder_class->src_query = source_query;
  decoder_class->drain = decoder_class->finish = Self::forward_flow<&NvdecDecoderElement::drain>;
  decoder_class->handle_frame = Self::forward_frame<&NvdecDecoderElement::decode>;
}

}  // namespace

bool register_lean_nvdec(GstPlugin* plugin) {
  return Self::register_element(plugin, "leannvdec", "GstLeanNvDec", GST_TYPE_VIDEO_DECODER, init_class,
                                Self::init);
}

}  // namespace tidepool::gst
