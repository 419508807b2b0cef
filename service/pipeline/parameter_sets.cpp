#include "service/pipeline/parameter_sets.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#define GST_USE_UNSTABLE_API
#include <gst/codecparsers/gsth264parser.h>
#include <gst/codecparsers/gsth265parser.h>

namespace tidepool::pipeline {
namespace {

constexpr std::uint32_t most_pictures = 16;
// Parameter sets come before the picture data.
constexpr std::size_t bytes_searched = 65536;

/// MaxDpbMbs of H.264, table A-1, for the first level at or above `level_idc`.
std::uint32_t buffer_macroblocks(std::uint32_t level_idc) {
  constexpr std::array<std::pair<std::uint32_t, std::uint32_t>, 11> levels{{{10, 396},
                                                                            {11, 900},
                                                                            {20, 2376},
                                                                            {21, 4752},
                                                                            {30, 8100},
                                                                            {31, 18000},
                                                                            {32, 20480},
                                                                            {41, 32768},
                                                                            {42, 34816},
                                                                            {50, 110400},
                                                                            {52, 184320}}};
  const auto* level =
      std::ranges::find_if(levels, [&](const auto& entry) { return entry.first >= level_idc; });
  return level == levels.end() ? 696320 : level->second;
}

std::uint32_t pictures_of(const GstH264SPS& sps) {
  const std::uint64_t macroblocks = (std::uint64_t{sps.pic_width_in_mbs_minus1} + 1) *
                                    (std::uint64_t{sps.pic_height_in_map_units_minus1} + 1) *
                                    (sps.frame_mbs_only_flag != 0 ? 1 : 2);
  const bool stated =
      sps.vui_parameters_present_flag != 0 && sps.vui_parameters.bitstream_restriction_flag != 0;
  const auto pictures = stated ? sps.vui_parameters.max_dec_frame_buffering
                               : static_cast<std::uint32_t>(buffer_macroblocks(sps.level_idc) /
                                                            std::max<std::uint64_t>(macroblocks, 1));
  return std::clamp(std::max(pictures, sps.num_ref_frames), 1U, most_pictures);
}

std::optional<SequenceFacts> read_h264(const std::vector<guint8>& data) {
  const std::unique_ptr<GstH264NalParser, decltype(&gst_h264_nal_parser_free)> parser{
      gst_h264_nal_parser_new(), gst_h264_nal_parser_free};
  GstH264NalUnit unit{};
  while (gst_h264_parser_identify_nalu(parser.get(), data.data(), unit.offset + unit.size, data.size(),
                                       &unit) == GST_H264_PARSER_OK) {
    GstH264SPS sps{};
    if (unit.type == GST_H264_NAL_SPS && gst_h264_parse_sps(&unit, &sps) == GST_H264_PARSER_OK) {
      const std::unique_ptr<GstH264SPS, decltype(&gst_h264_sps_clear)> cleared{&sps, gst_h264_sps_clear};
      return SequenceFacts{pictures_of(sps), sps.frame_mbs_only_flag == 0};
    }
  }
  return std::nullopt;
}

std::optional<SequenceFacts> read_hevc(const std::vector<guint8>& data) {
  const std::unique_ptr<GstH265Parser, decltype(&gst_h265_parser_free)> parser{gst_h265_parser_new(),
                                                                               gst_h265_parser_free};
  GstH265NalUnit unit{};
  while (gst_h265_parser_identify_nalu(parser.get(), data.data(), unit.offset + unit.size, data.size(),
                                       &unit) == GST_H265_PARSER_OK) {
    GstH265SPS sps{};
    if (unit.type == GST_H265_NAL_VPS) {
      gst_h265_parser_parse_nal(parser.get(), &unit);
    } else if (unit.type == GST_H265_NAL_SPS &&
               gst_h265_parse_sps(parser.get(), &unit, &sps, FALSE) == GST_H265_PARSER_OK) {
      return SequenceFacts{
          std::min(sps.max_dec_pic_buffering_minus1[sps.max_sub_layers_minus1] + 1U, most_pictures)};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<SequenceFacts> read_sequence(const std::string& codec, GstBuffer* frame) {
  if (codec != "h264" && codec != "hevc") {
    return std::nullopt;
  }
  std::vector<guint8> data(bytes_searched);
  data.resize(gst_buffer_extract(frame, 0, data.data(), data.size()));
  return codec == "h264" ? read_h264(data) : read_hevc(data);
}

}  // namespace tidepool::pipeline
