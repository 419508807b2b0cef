#include "gst-plugin/lib/needs/x265.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "service/pipeline/engines/software/encoders.h"

namespace tidepool::pipeline::software {
namespace {

constexpr double default_quality = 28;

// The size of its largest coding unit.
constexpr std::uint32_t smallest_side = 64;

/// A fit of x265's resident memory, with a margin that covered every setting measured.
Bytes own_bytes(const gst::X265Settings& settings, const Picture& picture) {
  const double sample_bytes = picture.bit_depth > 8 ? 2 : 1;
  const double padded = (picture.width + 256.0) * (picture.height + 224.0);
  const double blocks = picture.width * 1.0 * picture.height / 256;
  const double waiting = settings.lookahead + settings.b_frames + settings.frame_threads + 3;
  const double coded = settings.references + settings.frame_threads + 3;
  const double bytes =
      waiting * (2.8 * padded * sample_bytes + 8 * blocks * std::pow(settings.b_frames + 2, 2)) +
      coded * padded * (1.5 * sample_bytes + 5.5);
  return Bytes{static_cast<std::uint64_t>(bytes)} + mib(16) + mib(4) * settings.threads;
}

}  // namespace

Result<Encoder> x265(const VideoRequest& request) {
  VideoSettings video = request.sized_settings();
  if (std::min(*video.width, *video.height) < smallest_side) {
    return refuse(*video.width < smallest_side ? "width" : "height",
                  fmt::format("x265 needs at least {0}x{0}, and the output would be {1}x{2}", smallest_side,
                              *video.width, *video.height));
  }
  video.speed = video.speed.value_or(Speed::medium);
  video.keyframe_interval = video.keyframe_interval.value_or(default_keyframe_interval);
  gst::X265Settings settings = gst::X265Settings::preset(name_of(*video.speed));
  // x265 wants more lookahead than B-frames, or neither. The one that was left out gives way.
  if (video.lookahead) {
    settings.lookahead = *video.lookahead;
    settings.b_frames =
        video.b_frames.value_or(std::min(settings.b_frames, std::max(*video.lookahead, 1U) - 1));
  } else if (video.b_frames) {
    settings.b_frames = *video.b_frames;
    settings.lookahead = std::max(settings.lookahead, settings.b_frames + 1);
  }
  if (settings.b_frames > 0 && settings.lookahead <= settings.b_frames) {
    return refuse("lookahead",
                  fmt::format("x265 needs more lookahead than b_frames, which is {}", settings.b_frames));
  }
  video.lookahead = settings.lookahead;
  video.b_frames = settings.b_frames;
  video.ref_frames = settings.references = video.ref_frames.value_or(settings.references);
  video.threads = settings.threads = video.threads.value_or(request.stream().cpus);
  settings.frame_threads = settings.frames_at_once(request.stream());

  ElementSpec element{"x265enc", {}, ElementSpec::Role::encoder};
  std::string options =
      fmt::format("rc-lookahead={}:bframes={}:ref={}:pools={}:frame-threads={}", settings.lookahead,
                  settings.b_frames, settings.references, settings.threads, settings.frame_threads);
  if (video.bitrate_kbps) {
    element.set("bitrate", *video.bitrate_kbps, "bitrate_kbps");
    video.rate_control = video.rate_control.value_or(RateControl::vbr);
    if (const auto ceiling =
            video.rate_control == RateControl::cbr ? video.bitrate_kbps : video.max_bitrate_kbps) {
      options += fmt::format(":vbv-maxrate={0}:vbv-bufsize={0}", *ceiling);
    }
  } else {
    video.quality = video.quality.value_or(default_quality);
    options += fmt::format(":crf={}", *video.quality);
  }
  // x265enc tunes for SSIM unless it is told not to, which x265 itself does not.
  element.set("speed-preset", std::string{name_of(*video.speed)}, "speed")
      .set("tune", 0)
      .set("key-int-max", *video.keyframe_interval, "keyframe_interval")
      .set("option-string", options);
  return Encoder{element, video, needs_of(settings, request.stream(), element.factory),
                 own_bytes(settings, request.picture)};
}

}  // namespace tidepool::pipeline::software
