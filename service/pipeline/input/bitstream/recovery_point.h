#pragma once

#include <algorithm>

#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {

/// Whether a packet that is flagged as a keyframe is a recovery point and not an IDR picture.
[[nodiscard]] inline bool is_recovery_point(const AVCodecParameters& codec, const AVPacket& packet) {
  constexpr unsigned non_idr_slice = 1;
  return codec.codec_id == AV_CODEC_ID_H264 &&
         std::ranges::any_of(nal_units(bytes_of(packet), nal_length_size(codec)), [&](std::string_view unit) {
           return nal_type(codec.codec_id, unit) == non_idr_slice;
         });
}

}  // namespace tidepool::pipeline
