#include "gst-plugin/codecs/lean/decoder.h"
#include "gst-plugin/codecs/lean/libav.h"
#include "gst-plugin/elements/elements.h"
#include "gst-plugin/elements/glue.h"

namespace tidepool::gst {
namespace {

using codecs::LeanDecoder;
using Self = ElementInstance<GstVideoDecoder, LeanDecoder>;

constexpr guint max_threads = 1;
constexpr guint slice_threads = 2;
constexpr guint thread_limit = 16;

void init_class(gpointer type_class, gpointer /*data*/) noexcept {
  auto* object_class = static_cast<GObjectClass*>(type_class);
  object_class->set_property = [](GObject* object, guint id, const GValue* value, GParamSpec* /*spec*/) {
    if (id == max_threads) {
      Self::of(object).max_threads = g_value_get_uint(value);
    } else {
      Self::of(object).slice_threads = g_value_get_boolean(value) != FALSE;
    }
  };
  object_class->get_property = [](GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
    if (id == max_threads) {
      g_value_set_uint(value, Self::of(object).max_threads);
    } else {
      g_value_set_boolean(value, Self::of(object).slice_threads ? TRUE : FALSE);
    }
  };
  object_class->finalize = Self::finalize<gst_video_decoder_get_type>;
  g_object_class_install_property(
      object_class, max_threads,
      g_param_spec_uint("max-threads", nullptr, "Frames decoded at once (0 = one for each CPU, up to 8)", 0,
                        thread_limit, 0, set_before_start));
  g_object_class_install_property(
      object_class, slice_threads,
      g_param_spec_boolean("slice-threads", nullptr,
                           "Let libavcodec's threads share the slices or wavefronts of one frame instead",
                           FALSE, set_before_start));
  describe_class(type_class, codecs::decodable_caps,
                 std::string{"video/x-raw,format="} + codecs::decoded_formats, "Lean video decoder",
                 "Codec/Decoder/Video", "Decodes straight into pooled frames, with libavcodec and dav1d");

  auto* decoder_class = static_cast<GstVideoDecoderClass*>(type_class);
  decoder_class->stop = Self::forward<&LeanDecoder::stop>;
  decoder_class->flush = Self::forward<&LeanDecoder::flush>;
  decoder_class->set_format = Self::forward<&LeanDecoder::set_format>;
  decoder_class->decide_allocation = Self::forward<&LeanDecoder::decide_allocation>;
  decoder_class->drain = decoder_class->finish = Self::forward_flow<&LeanDecoder::drain>;
  decoder_class->handle_frame = Self::forward_frame<&LeanDecoder::decode>;
}

}  // namespace

bool register_lean_decoder(GstPlugin* plugin) {
  return Self::register_element(plugin, "leandec", "GstLeanDec", GST_TYPE_VIDEO_DECODER, init_class,
                                Self::init);
}

}  // namespace tidepool::gst
