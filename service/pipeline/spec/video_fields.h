#pragma once

#include <tidepool/pipeline/job.h>

namespace tidepool::pipeline {

/// Calls `visit(name, pointer to member)` for each video setting except the codec, which is not a
/// `std::optional`.
template <class Visit>
void for_each_video_setting(Visit visit) {
  visit("width", &VideoSettings::width);
  visit("height", &VideoSettings::height);
  visit("resolution", &VideoSettings::resolution);
  visit("bit_depth", &VideoSettings::bit_depth);
  visit("quality", &VideoSettings::quality);
  visit("bitrate_kbps", &VideoSettings::bitrate_kbps);
  visit("speed", &VideoSettings::speed);
  visit("lookahead", &VideoSettings::lookahead);
  visit("async_depth", &VideoSettings::async_depth);
  visit("b_frames", &VideoSettings::b_frames);
  visit("ref_frames", &VideoSettings::ref_frames);
  visit("keyframe_interval", &VideoSettings::keyframe_interval);
  visit("threads", &VideoSettings::threads);
  visit("rate_control", &VideoSettings::rate_control);
  visit("max_bitrate_kbps", &VideoSettings::max_bitrate_kbps);
  visit("low_power", &VideoSettings::low_power);
  visit("copy_if_possible", &VideoSettings::copy_if_possible);
  visit("max_frame_rate", &VideoSettings::max_frame_rate);
  visit("profile", &VideoSettings::profile);
  visit("crop", &VideoSettings::crop);
  visit("overlays", &VideoSettings::overlays);
  visit("burn_subtitles", &VideoSettings::burn_subtitles);
  visit("driver_tone_mapping", &VideoSettings::driver_tone_mapping);
}

[[nodiscard]] inline bool has_size(const VideoSettings& video) {
  return video.width || video.height || video.resolution;
}

}  // namespace tidepool::pipeline
