#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <gst/gst.h>

namespace tidepool::pipeline {

/// The size of the decoded picture buffer, from the sequence parameter set in an Annex B frame of `h264` or
/// `hevc`. Empty when there is none to read.
[[nodiscard]] std::optional<std::uint32_t> pictures_kept(const std::string& codec, GstBuffer* frame);

}  // namespace tidepool::pipeline
