#include "service/pipeline/input/bitstream/video_timecode.h"

#include <array>
#include <memory>
#include <span>

#include <fmt/format.h>
#define GST_USE_UNSTABLE_API
#include <gst/codecparsers/gsth264parser.h>
#include <gst/codecparsers/gsth265parser.h>
extern "C" {
#include <libavutil/timecode.h>
}

#include "gst-plugin/support/video_handles.h"
#include "service/pipeline/byte_order.h"

namespace tidepool::pipeline {
namespace {

using namespace std::string_view_literals;
using Messages = std::unique_ptr<GArray, decltype(&g_array_unref)>;

template <class Message>
std::span<const Message> each_of(const Messages& messages) {
  return messages ? std::span{reinterpret_cast<const Message*>(messages->data), messages->len}
                  : std::span<const Message>{};
}

std::string clock_timestamp(unsigned hours, unsigned minutes, unsigned seconds, unsigned frames,
                            unsigned counting_type) {
  constexpr unsigned drop_frame = 4;
  return hours + minutes + seconds + frames == 0
             ? ""
             : fmt::format("{:02}:{:02}:{:02}{}{:02}", hours, minutes, seconds,
                           counting_type == drop_frame ? ';' : ':', frames);
}

// GStreamer's parser elements also attach a timecode to each frame, but they halve its frame number.
std::string h264_timecode(std::span<const guint8> data) {
  const std::unique_ptr<GstH264NalParser, decltype(&gst_h264_nal_parser_free)> parser{
      gst_h264_nal_parser_new(), gst_h264_nal_parser_free};
  GstH264NalUnit unit{};
  while (gst_h264_parser_identify_nalu(parser.get(), data.data(), unit.offset + unit.size, data.size(),
                                       &unit) == GST_H264_PARSER_OK) {
    GArray* parsed = nullptr;
    unit.type == GST_H264_NAL_SEI ? gst_h264_parser_parse_sei(parser.get(), &unit, &parsed)
                                  : gst_h264_parser_parse_nal(parser.get(), &unit);
    const Messages messages{parsed, g_array_unref};
    for (const GstH264SEIMessage& message : each_of<GstH264SEIMessage>(messages)) {
      if (message.payloadType == GST_H264_SEI_PIC_TIMING &&
          message.payload.pic_timing.clock_timestamp_flag[0] != 0) {
        const GstH264ClockTimestamp& time = message.payload.pic_timing.clock_timestamp[0];
        return clock_timestamp(time.hours_value, time.minutes_value, time.seconds_value, time.n_frames,
                               time.counting_type);
      }
    }
  }
  return {};
}

std::string hevc_timecode(std::span<const guint8> data) {
  const std::unique_ptr<GstH265Parser, decltype(&gst_h265_parser_free)> parser{gst_h265_parser_new(),
                                                                               gst_h265_parser_free};
  GstH265NalUnit unit{};
  while (gst_h265_parser_identify_nalu(parser.get(), data.data(), unit.offset + unit.size, data.size(),
                                       &unit) == GST_H265_PARSER_OK) {
    GArray* parsed = nullptr;
    unit.type == GST_H265_NAL_PREFIX_SEI ? gst_h265_parser_parse_sei(parser.get(), &unit, &parsed)
                                         : gst_h265_parser_parse_nal(parser.get(), &unit);
    const Messages messages{parsed, g_array_unref};
    for (const GstH265SEIMessage& message : each_of<GstH265SEIMessage>(messages)) {
      if (message.payloadType == GST_H265_SEI_TIME_CODE &&
          message.payload.time_code.clock_timestamp_flag[0] != 0) {
        const GstH265TimeCode& time = message.payload.time_code;
        return clock_timestamp(time.hours_value[0], time.minutes_value[0], time.seconds_value[0],
                               time.n_frames[0], time.counting_type[0]);
      }
    }
  }
  return {};
}

}  // namespace

std::optional<std::string> gop_timecode(const AVPacket& packet, AVRational frame_rate) {
  const std::string_view bytes = bytes_of(packet);
  const std::size_t group = bytes.find("\0\0\1\xb8"sv);
  const std::size_t picture = bytes.find("\0\0\1\0"sv, group);
  if (picture == std::string_view::npos) {
    return std::nullopt;
  }
  const std::uint64_t header = big_endian(bytes.substr(group + 4, 4));
  std::array<char, AV_TIMECODE_STR_SIZE> text{};
  av_timecode_make_mpeg_tc_string(text.data(), header >> 7U);
  AVTimecode start{};
  if (av_timecode_init_from_string(&start, frame_rate, text.data(), nullptr) < 0 || start.start == 0) {
    return "";
  }
  // The leading frames of an open GOP cannot be decoded, so the timecode skips them.
  const bool closed = (header & 0x40U) != 0;
  const auto temporal_reference = static_cast<int>(big_endian(bytes.substr(picture + 4, 2)) >> 6U);
  return av_timecode_make_string(&start, text.data(), closed ? 0 : temporal_reference);
}

std::string sei_timecode(const std::string& codec, GstBuffer* frame) {
  const gst::MappedBuffer mapped{frame, GST_MAP_READ};
  return codec == "h264"   ? h264_timecode(mapped.bytes())
         : codec == "hevc" ? hevc_timecode(mapped.bytes())
                           : "";
}

}  // namespace tidepool::pipeline
