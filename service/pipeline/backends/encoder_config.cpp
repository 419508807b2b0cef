#include "service/pipeline/backends/encoder_config.h"

namespace tidepool::pipeline {

EncoderConfig EncoderConfig::of(const Rendition& rendition) {
  const VideoSettings& video = rendition.settings;
  EncoderConfig config{.codec = video.codec,
                       .picture = rendition.picture,
                       .speed = video.speed.value_or(Speed::medium),
                       .keyframe_interval = video.keyframe_interval.value_or(default_keyframe_interval),
                       .scene_cut = !rendition.segmented,
                       .quality = video.quality,
                       .lookahead = video.lookahead,
                       .async_depth = video.async_depth,
                       .b_frames = video.b_frames,
                       .ref_frames = video.ref_frames,
                       .threads = video.threads,
                       .low_power = video.low_power};
  if (video.bitrate_kbps) {
    config.bitrate = {*video.bitrate_kbps, video.rate_control.value_or(RateControl::vbr),
                      video.max_bitrate_kbps};
  }
  return config;
}

VideoSettings EncoderConfig::effective() const {
  VideoSettings video{.codec = codec,
                      .width = picture.width,
                      .height = picture.height,
                      .bit_depth = picture.bit_depth,
                      .quality = quality,
                      .speed = speed,
                      .lookahead = lookahead,
                      .async_depth = async_depth,
                      .b_frames = b_frames,
                      .ref_frames = ref_frames,
                      .keyframe_interval = keyframe_interval,
                      .threads = threads,
                      .low_power = low_power};
  if (bitrate) {
    video.bitrate_kbps = bitrate->kbps;
    video.rate_control = bitrate->control;
    video.max_bitrate_kbps = bitrate->max_kbps;
  }
  return video;
}

tl::unexpected<Error> refuse(const char* setting, const std::string& why) {
  return fail(errc::unsupported_setting, why, video_field(setting));
}

}  // namespace tidepool::pipeline
