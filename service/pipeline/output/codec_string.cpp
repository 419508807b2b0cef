#include "service/pipeline/output/codec_string.h"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

namespace tidepool::pipeline {
namespace {

/// The contents of the configuration box of that type, padded with zeros.
std::vector<unsigned> config_record(std::string_view init, std::string_view type) {
  std::vector<unsigned> record(16);
  const std::string_view found =
      init.substr(std::min(init.find(type), init.size() - type.size()) + type.size(), record.size());
  std::ranges::transform(found, record.begin(), [](unsigned char byte) { return byte; });
  return record;
}

/// ISO/IEC 14496-15, annex E.
std::string hevc_codec_string(const std::vector<unsigned>& record) {
  std::uint32_t compatible = 0;
  for (unsigned flag = 0; flag < 32; ++flag) {
    compatible |= (record[2 + flag / 8] >> (7 - flag % 8) & 1U) << flag;
  }
  std::string name = fmt::format("hvc1.{}.{:X}.{}{}", record[1] & 0x1fU, compatible,
                                 (record[1] & 0x20U) != 0 ? 'H' : 'L', record[12]);
  for (auto constraint = record.begin() + 6; std::any_of(constraint, record.begin() + 12, std::identity{});
       ++constraint) {
    name += fmt::format(".{:X}", *constraint);
  }
  return name;
}

}  // namespace

std::string codec_string(const AVCodecParameters& codec, std::string_view init) {
  switch (codec.codec_id) {
    case AV_CODEC_ID_H264: {
      const auto record = config_record(init, "avcC");
      return fmt::format("avc1.{:02x}{:02x}{:02x}", record[1], record[2], record[3]);
    }
    case AV_CODEC_ID_HEVC:
      return hevc_codec_string(config_record(init, "hvcC"));
    case AV_CODEC_ID_AV1: {
      const auto record = config_record(init, "av1C");
      return fmt::format("av01.{}.{:02}{}.{:02}", record[1] >> 5U, record[1] & 0x1fU,
                         (record[2] & 0x80U) != 0 ? 'H' : 'M', (record[2] & 0x40U) != 0 ? 10 : 8);
    }
    case AV_CODEC_ID_VP9: {
      const auto record = config_record(init, "vpcC");
      return fmt::format("vp09.{:02}.{:02}.{:02}", record[4], record[5], record[6] >> 4U);
    }
    case AV_CODEC_ID_AAC:
      return fmt::format("mp4a.40.{}", codec.profile < 0 ? 2 : codec.profile + 1);
    case AV_CODEC_ID_MP3:
      return "mp4a.40.34";
    case AV_CODEC_ID_AC3:
      return "ac-3";
    case AV_CODEC_ID_EAC3:
      return "ec-3";
    case AV_CODEC_ID_OPUS:
      return "opus";
    default:
      return "";
  }
}

}  // namespace tidepool::pipeline
