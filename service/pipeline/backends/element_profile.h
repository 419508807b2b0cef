#pragma once

#include <tidepool/pipeline/job.h>

#include "gst-plugin/support/h264_profile.h"

namespace tidepool::pipeline {

[[nodiscard]] inline codecs::H264Profile element_profile(std::optional<Profile> profile) {
  return static_cast<codecs::H264Profile>(profile ? static_cast<int>(*profile) + 1 : 0);
}

}  // namespace tidepool::pipeline
