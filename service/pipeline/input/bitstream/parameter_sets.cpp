#include "service/pipeline/input/bitstream/parameter_sets.h"

#include <algorithm>
#include <memory>
#include <vector>

#define GST_USE_UNSTABLE_API
#include <gst/codecparsers/gsth264parser.h>
#include <gst/codecparsers/gsth265parser.h>

#include "gst-plugin/support/decoder_needs.h"

namespace tidepool::pipeline {
namespace {

using gst::max_dpb_pictures;

// Parameter sets come before the picture data.
constexpr std::size_t bytes_searched = 65536;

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
  GstH264NalUnit unit{};
  while (gst_h264_parser_identify_nalu(parser.get(), data.data(), unit.offset + unit.size, data.size(),
                                       &unit) == GST_H264_PARSER_OK) {
    GstH264SPS sps{};
    if (unit.type == GST_H264_NAL_SPS && gst_h264_parse_sps(&unit, &sps) == GST_H264_PARSER_OK) {
      const std::unique_ptr<GstH264SPS, decltype(&gst_h264_sps_clear)> cleared{&sps, gst_h264_sps_clear};
      return SequenceInfo{
          pictures_of(sps),
          sps.frame_mbs_only_flag == 0,
          8,
          sps.vui_parameters.video_full_range_flag != 0,
          sps.vui_parameters.chroma_sample_loc_type_top_field,
          sps.frame_crop_left_offset != 0 || sps.frame_crop_top_offset != 0,
          has_reorder_depth(sps) || sps.profile_idc == GST_H264_PROFILE_BASELINE ? 0 : sps.num_ref_frames};
    }
  }
  return std::nullopt;
}

std::optional<SequenceInfo> read_hevc(const std::vector<guint8>& data) {
  const std::unique_ptr<GstH265Parser, decltype(&gst_h265_parser_free)> parser{gst_h265_parser_new(),
                                                                               gst_h265_parser_free};
  GstH265NalUnit unit{};
  while (gst_h265_parser_identify_nalu(parser.get(), data.data(), unit.offset + unit.size, data.size(),
                                       &unit) == GST_H265_PARSER_OK) {
    GstH265SPS sps{};
    if (unit.type == GST_H265_NAL_VPS) {
      gst_h265_parser_parse_nal(parser.get(), &unit);
    } else if (unit.type == GST_H265_NAL_SPS &&
               gst_h265_parse_sps(parser.get(), &unit, &sps, TRUE) == GST_H265_PARSER_OK) {
      return SequenceInfo{
          std::min(sps.max_dec_pic_buffering_minus1[sps.max_sub_layers_minus1] + 1U, max_dpb_pictures),
          false,
          8U << std::min<unsigned>(sps.log2_min_luma_coding_block_size_minus3, 3),
          sps.vui_params.video_full_range_flag != 0,
          sps.vui_params.chroma_sample_loc_type_top_field,
          sps.conf_win_left_offset != 0 || sps.conf_win_top_offset != 0};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<SequenceInfo> read_sequence(const std::string& codec, GstBuffer* frame) {
  if (codec != "h264" && codec != "hevc") {
    return std::nullopt;
  }
  std::vector<guint8> data(bytes_searched);
  data.resize(gst_buffer_extract(frame, 0, data.data(), data.size()));
  return codec == "h264" ? read_h264(data) : read_hevc(data);
}

}  // namespace tidepool::pipeline
