#include <algorithm>
#include <string>

#include "service/pipeline/backends/vaapi/vaapi.h"

#define GST_USE_UNSTABLE_API
#include <gst/codecparsers/gsth265parser.h>
#include <gst/video/video.h>

#include "service/pipeline/graph/graph.h"
#include "service/pipeline/libav/av.h"
#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline::vaapi {
namespace {

/// How many bytes come before a keyframe's first slice. Zero for any other frame.
std::size_t unit_header_size(std::string_view frame, Codec codec) {
  for (std::size_t unit = frame.find(nal_start_code); unit < frame.size() - nal_start_code.size();
       unit = frame.find(nal_start_code, unit + 1)) {
    const auto first = static_cast<unsigned char>(frame[unit + nal_start_code.size()]);
    const unsigned type = codec == Codec::h264 ? first & 0x1fU : first >> 1U;
    if (type <= (codec == Codec::h264 ? 5 : 31)) {
      const bool key = type >= (codec == Codec::h264 ? 5 : 16);
      return key ? unit - (unit > 0 && frame[unit - 1] == 0 ? 1 : 0) : 0;
    }
  }
  return 0;
}

/// Writes the caps' colour description into parameter sets. They stay unchanged if libavcodec cannot rewrite
/// them.
std::string with_colour(std::string_view headers, Codec codec, const GstCaps* caps) {
  GstVideoInfo info;
  if (gst_video_info_from_caps(&info, caps) == FALSE) {
    return std::string{headers};
  }
  const Packet packet = new_packet(headers);
  const GstVideoColorimetry& colour = info.colorimetry;
  const AvOptions options{
      {"video_full_range_flag", colour.range == GST_VIDEO_COLOR_RANGE_0_255 ? "1" : "0"},
      {"colour_primaries", std::to_string(gst_video_color_primaries_to_iso(colour.primaries))},
      {"transfer_characteristics", std::to_string(gst_video_transfer_function_to_iso(colour.transfer))},
      {"matrix_coefficients", std::to_string(gst_video_color_matrix_to_iso(colour.matrix))}};
  const auto filter = codec == Codec::h264 ? open_filter("h264_metadata", AV_CODEC_ID_H264, options)
                                           : open_filter("hevc_metadata", AV_CODEC_ID_HEVC, options);
  return filter && apply_filter(*filter, *packet) ? std::string(packet->data, packet->data + packet->size)
                                                  : std::string{headers};
}

/// HEVC's SEI messages for the mastering display and the light level; null when the caps have neither.
gst::Owned<GstMemory> hdr_messages(const GstCaps* caps) {
  const std::unique_ptr<GArray, decltype(&g_array_unref)> messages{
      g_array_new(FALSE, FALSE, sizeof(GstH265SEIMessage)), g_array_unref};
  if (GstVideoMasteringDisplayInfo info; gst_video_mastering_display_info_from_caps(&info, caps) != FALSE) {
    const auto& [red, green, blue] = info.display_primaries;
    GstH265SEIMessage message{GST_H265_SEI_MASTERING_DISPLAY_COLOUR_VOLUME};
    message.payload.mastering_display_colour_volume = {{green.x, blue.x, red.x},
                                                       {green.y, blue.y, red.y},
                                                       info.white_point.x,
                                                       info.white_point.y,
                                                       info.max_display_mastering_luminance,
                                                       info.min_display_mastering_luminance};
    g_array_append_vals(messages.get(), &message, 1);
  }
  if (GstVideoContentLightLevel level; gst_video_content_light_level_from_caps(&level, caps) != FALSE) {
    GstH265SEIMessage message{GST_H265_SEI_CONTENT_LIGHT_LEVEL};
    message.payload.content_light_level = {level.max_content_light_level,
                                           level.max_frame_average_light_level};
    g_array_append_vals(messages.get(), &message, 1);
  }
  return messages->len == 0 ? nullptr : gst::adopt(gst_h265_create_sei_memory(0, 1, 4, messages.get()));
}

}  // namespace

void label_keyframes(GstElement* encoder, Codec codec) {
  add_probe(
      encoder, "src", GST_PAD_PROBE_TYPE_BUFFER, [encoder, codec](GstPad* /*pad*/, GstPadProbeInfo& info) {
        constexpr std::size_t longest_header = 4096;
        GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(&info);

        std::string head(longest_header, '\0');
        gst_buffer_extract(frame, 0, head.data(), head.size());
        head.resize(unit_header_size(head, codec));
        const auto caps = gst::adopt(gst_pad_get_current_caps(GST_VIDEO_ENCODER_SINK_PAD(encoder)));
        if (head.empty() || !caps) {
          return GST_PAD_PROBE_OK;
        }
        info.data = frame = gst_buffer_make_writable(frame);
        GST_BUFFER_FLAG_UNSET(frame, GST_BUFFER_FLAG_DELTA_UNIT);
        gst_buffer_resize(frame, static_cast<gssize>(head.size()), -1);
        if (auto messages = codec == Codec::hevc ? hdr_messages(caps.get()) : nullptr) {
          gst_buffer_prepend_memory(frame, messages.release());
        }
        head = with_colour(head, codec, caps.get());
        gst_buffer_prepend_memory(
            frame,
            gst_buffer_get_memory(gst::adopt(gst_buffer_new_memdup(head.data(), head.size())).get(), 0));
        return GST_PAD_PROBE_OK;
      });
}

}  // namespace tidepool::pipeline::vaapi
