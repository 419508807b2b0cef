#include "gst-plugin/codecs/nvdec/cropping.h"

#include <memory>

#define GST_USE_UNSTABLE_API
#include <gst/codecparsers/gsth264parser.h>
#include <gst/codecparsers/gsth265parser.h>

namespace tidepool::nvdec {
namespace {

// Both functions stop at the first slice. The `_unchecked` calls do not look for the end of a NAL unit, so
// slice data is never scanned.

bool crops_h264(std::span<const std::uint8_t> frame) {
  const std::unique_ptr<GstH264NalParser, decltype(&gst_h264_nal_parser_free)> parser{
      gst_h264_nal_parser_new(), gst_h264_nal_parser_free};
  GstH264NalUnit unit{};
  while (gst_h264_parser_identify_nalu_unchecked(parser.get(), frame.data(), unit.offset, frame.size(),
                                                 &unit) == GST_H264_PARSER_OK &&
         unit.type > GST_H264_NAL_SLICE_IDR) {
    if (GstH264SPS sps{};
        unit.type == GST_H264_NAL_SPS && gst_h264_parse_sps(&unit, &sps) == GST_H264_PARSER_OK) {
      const std::unique_ptr<GstH264SPS, decltype(&gst_h264_sps_clear)> cleared{&sps, gst_h264_sps_clear};
      if (sps.frame_crop_left_offset != 0 || sps.frame_crop_top_offset != 0) {
        return true;
      }
    }
  }
  return false;
}

bool crops_hevc(std::span<const std::uint8_t> frame) {
  const std::unique_ptr<GstH265Parser, decltype(&gst_h265_parser_free)> parser{gst_h265_parser_new(),
                                                                               gst_h265_parser_free};
  GstH265NalUnit unit{};
  while (gst_h265_parser_identify_nalu_unchecked(parser.get(), frame.data(), unit.offset, frame.size(),
                                                 &unit) == GST_H265_PARSER_OK &&
         unit.type >= GST_H265_NAL_VPS) {
    if (unit.type == GST_H265_NAL_VPS) {
      gst_h265_parser_parse_nal(parser.get(), &unit);
    } else if (GstH265SPS sps{}; unit.type == GST_H265_NAL_SPS && unit.layer_id == 0 &&
                                 gst_h265_parse_sps(parser.get(), &unit, &sps, TRUE) == GST_H265_PARSER_OK &&
                                 (sps.conf_win_left_offset != 0 || sps.conf_win_top_offset != 0)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool crops_left_or_top(const NvdecCodec& codec, std::span<const std::uint8_t> frame) {
  return codec.name == "h264" ? crops_h264(frame) : codec.name == "hevc" && crops_hevc(frame);
}

Result<> unsupported_crop_error() {
  return fail(errc::unsupported_setting,
              "a stream that is cropped at the left or the top is not decoded on an NVIDIA GPU");
}

}  // namespace tidepool::nvdec
