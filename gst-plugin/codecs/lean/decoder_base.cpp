#include "gst-plugin/codecs/lean/decoder_base.h"

#include <utility>

#include "gst-plugin/support/messages.h"

namespace tidepool::codecs {
namespace {

/// Zero means unknown in all of GStreamer's colour enumerations.
template <class Part>
Part first_known(Part first, Part second) {
  return first != Part{} ? first : second;
}

GstVideoColorimetry colour_of(const GstVideoColorimetry& pictures, const GstStructure* coded,
                              const GstVideoInfo& defaults) {
  GstVideoColorimetry stated{};
  gst_video_colorimetry_from_string(&stated, gst_structure_get_string(coded, "colorimetry"));
  GstVideoColorimetry colour{
      first_known(first_known(stated.range, pictures.range), defaults.colorimetry.range),
      first_known(stated.matrix, pictures.matrix), first_known(stated.transfer, pictures.transfer),
      first_known(stated.primaries, pictures.primaries)};
  if (colour.matrix == GST_VIDEO_COLOR_MATRIX_UNKNOWN) {
    colour.transfer = first_known(colour.transfer, defaults.colorimetry.transfer);
    colour.primaries = first_known(colour.primaries, defaults.colorimetry.primaries);
  }
  // GStreamer discards the whole colorimetry of caps whose matrix does not suit their format.
  if (!GST_VIDEO_INFO_IS_YUV(&defaults) || colour.matrix <= GST_VIDEO_COLOR_MATRIX_RGB) {
    colour.matrix = defaults.colorimetry.matrix;
  }
  return colour;
}

}  // namespace

GstVideoInfo raw_format(const PictureFormat& pictures, const GstCaps* coded,
                        const std::optional<GstVideoInfo>& earlier) {
  GstVideoInfo stated;
  gst_video_info_init(&stated);
  gst_video_info_from_caps(&stated, coded);
  const GstStructure* fields = gst_caps_get_structure(coded, 0);
  GstVideoInfo info;
  gst_video_info_set_format(&info, pictures.geometry.format, pictures.width, pictures.height);
  info.fps_n = stated.fps_n;
  info.fps_d = stated.fps_d;
  // Many containers report square pixels when they do not know, so the bitstream's aspect ratio overrides
  // 1:1.
  const bool own_aspect =
      stated.par_n == stated.par_d && pictures.aspect_numerator > 0 && pictures.aspect_denominator > 0;
  info.par_n = own_aspect ? pictures.aspect_numerator : stated.par_n;
  info.par_d = own_aspect ? pictures.aspect_denominator : stated.par_d;
  if (earlier && GST_VIDEO_INFO_IS_YUV(&*earlier) && GST_VIDEO_INFO_IS_YUV(&info)) {
    info.colorimetry = {info.colorimetry.range, earlier->colorimetry.matrix, earlier->colorimetry.transfer,
                        earlier->colorimetry.primaries};
  }
  info.colorimetry = colour_of(pictures.colour, fields, info);
  if (pictures.always_full_range) {
    info.colorimetry.range = GST_VIDEO_COLOR_RANGE_0_255;
  }
  info.chroma_site = GST_VIDEO_INFO_IS_YUV(&info) ? pictures.chroma_site : GST_VIDEO_CHROMA_SITE_UNKNOWN;
  // In mixed mode, each buffer's flags say whether it is interlaced.
  info.interlace_mode = pictures.interlaced || GST_VIDEO_INFO_IS_INTERLACED(&stated)
                            ? GST_VIDEO_INTERLACE_MODE_MIXED
                            : GST_VIDEO_INTERLACE_MODE_PROGRESSIVE;
  return info;
}

void set_input_state(GstVideoCodecFrame& frame, GstVideoCodecState& input) {
  gst_video_codec_frame_set_user_data(&frame, gst_video_codec_state_ref(&input), [](gpointer state) {
    gst_video_codec_state_unref(static_cast<GstVideoCodecState*>(state));
  });
}

GstVideoCodecState& input_state_of(GstVideoCodecFrame& frame) {
  return *static_cast<GstVideoCodecState*>(gst_video_codec_frame_get_user_data(&frame));
}

DecoderBase::DecoderBase(GstVideoDecoder* element) : element_(element) {
  gst_video_decoder_set_packetized(element, TRUE);
  gst_video_decoder_set_needs_format(element, TRUE);
  gst_video_decoder_set_use_default_pad_acceptcaps(element, TRUE);
  GST_PAD_SET_ACCEPT_TEMPLATE(GST_VIDEO_DECODER_SINK_PAD(element));
  GST_PAD_SET_ACCEPT_INTERSECT(GST_VIDEO_DECODER_SINK_PAD(element));
}

bool DecoderBase::negotiate(GstVideoInfo format, GstVideoCodecState& input,
                            std::optional<std::uint32_t> delay) const {
  const gst::CodecState state{gst_video_decoder_set_output_state(element_, GST_VIDEO_INFO_FORMAT(&format),
                                                                 format.width, format.height, &input)};
  if (!state) {
    return false;
  }
  GST_VIDEO_INFO_MULTIVIEW_MODE(&format) = GST_VIDEO_INFO_MULTIVIEW_MODE(&state->info);
  GST_VIDEO_INFO_MULTIVIEW_FLAGS(&format) = GST_VIDEO_INFO_MULTIVIEW_FLAGS(&state->info);
  format.views = state->info.views;
  state->info = format;
  if (delay) {
    set_latency_frames(format, *delay);
  }
  return gst_video_decoder_negotiate(element_) != FALSE;
}

void DecoderBase::set_latency_frames(const GstVideoInfo& format, std::uint32_t frames) const {
  if (format.fps_n > 0) {
    const GstClockTime latency = gst_util_uint64_scale(GST_SECOND * frames, format.fps_d, format.fps_n);
    gst_video_decoder_set_latency(element_, latency, latency);
  }
}

GstFlowReturn DecoderBase::negotiation_failure() const {
  return GST_PAD_IS_FLUSHING(GST_VIDEO_DECODER_SRC_PAD(element_)) ? GST_FLOW_FLUSHING
                                                                  : GST_FLOW_NOT_NEGOTIATED;
}

void DecoderBase::release_frames(const std::function<bool(const GstVideoCodecFrame&)>& has_no_output) const {
  const std::unique_ptr<GList, decltype(&g_list_free)> frames{gst_video_decoder_get_frames(element_),
                                                              g_list_free};
  for (const GList* item = frames.get(); item != nullptr; item = item->next) {
    if (gst::CodecFrame frame{static_cast<GstVideoCodecFrame*>(item->data)}; has_no_output(*frame)) {
      gst_video_decoder_release_frame(element_, frame.release());
    }
  }
}

GstFlowReturn DecoderBase::post_failure(const Error& error) const {
  return gst::post_flow_error(
      element_, error.is(errc::unsupported_setting) ? Error{"input_unsupported", error.message} : error);
}

void DecoderBase::report_damage(const std::string& what) {
  if (!std::exchange(reported_damage_, true)) {
    gst::post_warning(GST_ELEMENT_CAST(element_), "decode_errors", "parts of the input are damaged: " + what);
  }
}

}  // namespace tidepool::codecs
