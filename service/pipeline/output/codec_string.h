#pragma once

#include <string>
#include <string_view>

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// The codec's RFC 6381 string for a manifest, from the init segment that was written for it.
[[nodiscard]] std::string codec_string(const AVCodecParameters& codec, std::string_view init);

}  // namespace tidepool::pipeline
