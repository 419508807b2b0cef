#include "gst-plugin/codecs/lean/decoder_base.h"

#include <utility>

#include "gst-plugin/support/messages.h"

namespace tidepool::codecs {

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
