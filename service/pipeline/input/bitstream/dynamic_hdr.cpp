#include "service/pipeline/input/bitstream/dynamic_hdr.h"

#include <algorithm>

#include <fmt/format.h>
extern "C" {
#include <libavutil/dovi_meta.h>
}

#include "gst-plugin/support/ffmpeg_versions.h"
#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {

using namespace std::string_view_literals;

std::set<std::string> dynamic_hdr_in(const AVPacket& packet, const AVCodecParameters& codec) {
  // The prefixes of the two formats' ITU-T T.35 messages are the same in HEVC and AV1. The messages precede
  // the picture data.
  constexpr std::string_view hdr10_plus_message = "\xb5\x00\x3c\x00\x01\x04"sv;
  constexpr std::string_view dolby_message = "\xb5\x00\x3b\x00\x00\x08\x00"sv;
  constexpr std::size_t bytes_searched = 8192;
  // HEVC carries Dolby's RPU in a NAL unit of this type at the end of each frame.
  constexpr unsigned dolby_unit = 62;
  std::set<std::string> kinds;
  const std::string_view head = bytes_of(packet).substr(0, bytes_searched);
  for (const std::string_view bytes : {head, side_data_of(packet, AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL)}) {
    if (bytes.find(hdr10_plus_message) != std::string_view::npos) {
      kinds.insert(hdr10_plus);
    }
  }
  const auto is_dolby_unit = [&](std::string_view unit) {
    return nal_type(codec.codec_id, unit) == dolby_unit;
  };
  if (head.find(dolby_message) != std::string_view::npos ||
      (codec.codec_id == AV_CODEC_ID_HEVC && (packet.flags & AV_PKT_FLAG_KEY) != 0 &&
       std::ranges::any_of(nal_units(bytes_of(packet), nal_length_size(codec)), is_dolby_unit))) {
    kinds.insert(dolby_vision);
  }
  return kinds;
}

std::string describe_dropped_hdr(const std::string& kind) {
  return fmt::format("left out of the output: the {} metadata; the picture is made from the video beneath it",
                     kind);
}

std::optional<DolbyVision> dolby_vision_of(const AVStream& stream) {
  const auto* record = ffmpeg::side_data_as<AVDOVIDecoderConfigurationRecord>(stream, AV_PKT_DATA_DOVI_CONF);
  if (record == nullptr) {
    return std::nullopt;
  }
  // Up to profile 9 the profile number decides, because early records have no compatibility field.
  const unsigned profile = record->dv_profile;
  const bool needs_dolby_processing = profile == 1 || profile == 3 || profile == 5 ||
                                      (profile >= 10 && record->dv_bl_signal_compatibility_id == 0);
  return DolbyVision{profile, !needs_dolby_processing};
}

}  // namespace tidepool::pipeline
