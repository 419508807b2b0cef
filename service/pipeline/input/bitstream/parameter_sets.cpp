#include "service/pipeline/input/bitstream/parameter_sets.h"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>
#define GST_USE_UNSTABLE_API
#include <gst/codecparsers/gsth264parser.h>
#include <gst/codecparsers/gsth265parser.h>
extern "C" {
#include <libavutil/timecode.h>
}

#include "gst-plugin/support/decoder_needs.h"
#include "gst-plugin/support/video_handles.h"
#include "service/pipeline/byte_order.h"

namespace tidepool::pipeline {
namespace {

using namespace std::string_view_literals;
using gst::max_dpb_pictures;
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

bool has_reorder_depth(const GstH264SPS& sps) {
  return sps.vui_parameters_present_flag != 0 && sps.vui_parameters.bitstream_restriction_flag != 0;
}

std::uint32_t pictures_of(const GstH264SPS& sps) {
  const std::uint64_t macroblocks = (std::uint64_t{sps.pic_width_in_mbs_minus1} + 1) *
                                    (std::uint64_t{sps.pic_height_in_map_units_minus1} + 1) *
                                    (sps.frame_mbs_only_flag != 0 ? 1 : 2);
  const auto pictures = has_reorder_depth(sps) ? sps.vui_parameters.max_dec_frame_buffering
                                               : gst::h264_pictures(sps.level_idc, macroblocks * 256);
  return std::clamp(std::max(pictures, sps.num_ref_frames), 1U, max_dpb_pictures);
}

std::optional<SequenceInfo> read_h264(const std::vector<guint8>& data) {
  const std::unique_ptr<GstH264NalParser, decltype(&gst_h264_nal_parser_free)> parser{
      gst_h264_nal_parser_new(), gst_h264_nal_parser_free};
  std::optional<SequenceInfo> sequence;
  GstH264NalUnit unit{};
  while (gst_h264_parser_identify_nalu(parser.get(), data.data(), unit.offset + unit.size, data.size(),
                                       &unit) == GST_H264_PARSER_OK) {
    GstH264SPS sps{};
    if (!sequence && unit.type == GST_H264_NAL_SPS && gst_h264_parse_sps(&unit, &sps) == GST_H264_PARSER_OK) {
      const std::unique_ptr<GstH264SPS, decltype(&gst_h264_sps_clear)> cleared{&sps, gst_h264_sps_clear};
      sequence = SequenceInfo{
          pictures_of(sps),
          sps.frame_mbs_only_flag == 0,
          8,
          sps.vui_parameters.video_full_range_flag != 0,
          sps.vui_parameters.chroma_sample_loc_type_top_field,
          sps.frame_crop_left_offset != 0 || sps.frame_crop_top_offset != 0,
          has_reorder_depth(sps) || sps.profile_idc == GST_H264_PROFILE_BASELINE ? 0 : sps.num_ref_frames};
    }
    GArray* parsed = nullptr;
    unit.type == GST_H264_NAL_SEI ? gst_h264_parser_parse_sei(parser.get(), &unit, &parsed)
                                  : gst_h264_parser_parse_nal(parser.get(), &unit);
    const Messages messages{parsed, g_array_unref};
    for (const GstH264SEIMessage& message : each_of<GstH264SEIMessage>(messages)) {
      if (sequence && !sequence->timecode && message.payloadType == GST_H264_SEI_PIC_TIMING &&
          message.payload.pic_timing.clock_timestamp_flag[0] != 0) {
        const GstH264ClockTimestamp& time = message.payload.pic_timing.clock_timestamp[0];
        sequence->timecode = clock_timestamp(time.hours_value, time.minutes_value, time.seconds_value,
                                             time.n_frames, time.counting_type);
      }
    }
  }
  return sequence;
}

/// libavcodec has no threads for tiles, whose entry points look the same.
std::uint32_t wavefronts_of(GstH265Parser* parser, GstH265NalUnit& slice) {
  GstH265SliceHdr header{};
  if (gst_h265_parser_parse_slice_hdr(parser, &slice, &header) != GST_H265_PARSER_OK) {
    return 0;
  }
  const std::unique_ptr<GstH265SliceHdr, decltype(&gst_h265_slice_hdr_free)> freed{&header,
                                                                                   gst_h265_slice_hdr_free};
  return header.pps->entropy_coding_sync_enabled_flag != 0 && header.pps->tiles_enabled_flag == 0
             ? header.num_entry_point_offsets + 1
             : 0;
}

std::optional<SequenceInfo> read_hevc(const std::vector<guint8>& data) {
  const std::unique_ptr<GstH265Parser, decltype(&gst_h265_parser_free)> parser{gst_h265_parser_new(),
                                                                               gst_h265_parser_free};
  std::optional<SequenceInfo> sequence;
  std::optional<std::string> timecode;
  GstH265NalUnit unit{};
  GstH265ParserResult found = GST_H265_PARSER_OK;
  while ((found = gst_h265_parser_identify_nalu(parser.get(), data.data(), unit.offset + unit.size,
                                                data.size(), &unit)) == GST_H265_PARSER_OK) {
    if (sequence && unit.type < GST_H265_NAL_VPS) {
      break;
    }
    GstH265SPS sps{};
    if (!sequence && unit.type == GST_H265_NAL_SPS &&
        gst_h265_parse_sps(parser.get(), &unit, &sps, TRUE) == GST_H265_PARSER_OK) {
      sequence = SequenceInfo{
          std::min(sps.max_dec_pic_buffering_minus1[sps.max_sub_layers_minus1] + 1U, max_dpb_pictures),
          false,
          8U << std::min<unsigned>(sps.log2_min_luma_coding_block_size_minus3, 3),
          sps.vui_params.video_full_range_flag != 0,
          sps.vui_params.chroma_sample_loc_type_top_field,
          sps.conf_win_left_offset != 0 || sps.conf_win_top_offset != 0};
    }
    GArray* parsed = nullptr;
    unit.type == GST_H265_NAL_PREFIX_SEI ? gst_h265_parser_parse_sei(parser.get(), &unit, &parsed)
                                         : gst_h265_parser_parse_nal(parser.get(), &unit);
    const Messages messages{parsed, g_array_unref};
    for (const GstH265SEIMessage& message : each_of<GstH265SEIMessage>(messages)) {
      if (!timecode && message.payloadType == GST_H265_SEI_TIME_CODE &&
          message.payload.time_code.clock_timestamp_flag[0] != 0) {
        const GstH265TimeCode& time = message.payload.time_code;
        timecode = clock_timestamp(time.hours_value[0], time.minutes_value[0], time.seconds_value[0],
                                   time.n_frames[0], time.counting_type[0]);
      }
    }
  }
  // Unlike that of H.264, this SEI message may come before the SPS.
  if (sequence) {
    sequence->timecode = timecode;
    const bool is_at_slice =
        (found == GST_H265_PARSER_OK || found == GST_H265_PARSER_NO_NAL_END) && unit.type < GST_H265_NAL_VPS;
    sequence->wavefronts = is_at_slice ? wavefronts_of(parser.get(), unit) : 0;
  }
  return sequence;
}

}  // namespace

std::optional<SequenceInfo> read_sequence(const std::string& codec, GstBuffer* frame) {
  if (codec != "h264" && codec != "hevc") {
    return std::nullopt;
  }
  // Parameter sets and SEI messages come before the picture data.
  constexpr std::size_t bytes_searched = 65536;
  std::vector<guint8> data(bytes_searched);
  data.resize(gst_buffer_extract(frame, 0, data.data(), data.size()));
  return codec == "h264" ? read_h264(data) : read_hevc(data);
}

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

bool may_have_fields(const AVCodecParameters& codec) {
  const std::string_view header = extradata_of(codec);
  const std::size_t extension = header.find(std::string_view{"\0\0\1\xb5", 4});
  return codec.codec_id == AV_CODEC_ID_MPEG2VIDEO && extension != std::string_view::npos &&
         extension + 5 < header.size() && (codec.extradata[extension + 5] & 8U) == 0;
}

bool has_bottom_field_first(GstBuffer* frame) {
  const AvLog log;
  const std::unique_ptr<AVCodecParserContext, void (*)(AVCodecParserContext*)> parser{
      av_parser_init(AV_CODEC_ID_H264), av_parser_close};
  if (!parser) {
    return false;
  }
  const auto context = allocated(avcodec_alloc_context3(nullptr));
  context->codec_id = AV_CODEC_ID_H264;
  parser->flags |= PARSER_FLAG_COMPLETE_FRAMES;
  const gst::MappedBuffer mapped{frame, GST_MAP_READ};
  const Packet padded =
      new_packet({reinterpret_cast<const char*>(mapped.bytes().data()), mapped.bytes().size()});
  std::uint8_t* whole = nullptr;
  int size = 0;
  av_parser_parse2(parser.get(), context.get(), &whole, &size, padded->data, padded->size, AV_NOPTS_VALUE,
                   AV_NOPTS_VALUE, 0);
  return parser->field_order == AV_FIELD_BB || parser->picture_structure == AV_PICTURE_STRUCTURE_BOTTOM_FIELD;
}

}  // namespace tidepool::pipeline
