#include "service/pipeline/input/seek/skipped_headers.h"

#include <algorithm>
#include <utility>

#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {
namespace {

/// Returns the parameter sets of a keyframe in Annex B, if it has any.
std::vector<std::string_view> keyframe_parameter_sets(const AVPacket& packet,
                                                      const AVCodecParameters& codec) {
  const AVCodecID id = codec.codec_id;
  if ((packet.flags & AV_PKT_FLAG_KEY) == 0 || !has_nal_units(id) || nal_length_size(codec) > 0) {
    return {};
  }
  const auto [first, last] = id == AV_CODEC_ID_H264 ? std::pair{7U, 8U} : std::pair{32U, 34U};
  std::vector<std::string_view> units = leading_nal_units(bytes_of(packet), id, 0);
  std::erase_if(units, [&, first = first, last = last](std::string_view unit) {
    return nal_type(id, unit) < first || nal_type(id, unit) > last;
  });
  return units;
}

}  // namespace

bool needs_earlier_parameter_sets(const AVPacket& keyframe, const AVCodecParameters& codec) {
  return has_nal_units(codec.codec_id) && nal_length_size(codec) == 0 &&
         keyframe_parameter_sets(keyframe, codec).size() < 2;
}

void SkippedHeaders::collect(const AVPacket& skipped, const AVCodecParameters& codec) {
  if (const std::string_view extradata = side_data_of(skipped, AV_PKT_DATA_NEW_EXTRADATA);
      !extradata.empty()) {
    extradata_ = extradata;
  }
  // A complete group has at least an SPS and a PPS.
  const std::vector<std::string_view> sets = keyframe_parameter_sets(skipped, codec);
  if (sets.size() < 2) {
    return;
  }
  parameter_sets_.clear();
  const auto is_new = [&](std::string_view set) {
    return extradata_of(codec).find(set) == std::string_view::npos;
  };
  if (std::ranges::any_of(sets, is_new)) {
    for (const std::string_view set : sets) {
      parameter_sets_.append(1, '\0').append(nal_start_code).append(set);
    }
  }
}

void SkippedHeaders::move_to(Packet& packet, const AVCodecParameters& codec) {
  if (const std::string extradata = std::exchange(extradata_, {});
      !extradata.empty() && side_data_of(*packet, AV_PKT_DATA_NEW_EXTRADATA).empty()) {
    add_side_data(*packet, AV_PKT_DATA_NEW_EXTRADATA, extradata);
  }
  if (std::string sets = std::exchange(parameter_sets_, {});
      !sets.empty() && keyframe_parameter_sets(*packet, codec).size() < 2) {
    packet = with_bytes(*packet, sets.append(bytes_of(*packet)));
  }
}

}  // namespace tidepool::pipeline
