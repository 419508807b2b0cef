#include "gst-plugin/lib/needs/x264.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "service/pipeline/engines/software/encoders.h"

namespace tidepool::pipeline::software {
namespace {

constexpr double default_quality = 23;

/// A fit of x264's resident memory, with a margin that covered every setting measured.
Bytes own_bytes(const gst::X264Settings& settings, const Picture& picture) {
  constexpr double margin = 1.15;
  const double padded = (picture.width + 128.0) * (picture.height + 64.0) * (picture.bit_depth > 8 ? 2 : 1);
  const double macroblocks = picture.width * 1.0 * picture.height / 256;
  const std::uint32_t b_frames = settings.b_frames;
  const std::uint32_t delay =
      std::max(settings.lookahead, settings.b_adapt == 2 ? std::max(b_frames, 3U) * 4 : b_frames);
  const double waiting = delay + (settings.threads > 1 ? settings.threads + b_frames : 0) + 1;
  const double references = std::max(settings.references, b_frames > 1 ? 4 : b_frames + 1) + settings.threads;
  const double bytes =
      waiting * (2.6 * padded + 3.4 * macroblocks * std::pow(b_frames + 2, 2)) + 5.2 * references * padded;
  return Bytes{static_cast<std::uint64_t>(bytes * margin)};
}

}  // namespace

Result<Encoder> x264(const VideoRequest& request) {
  VideoSettings video = request.sized_settings();
  if (video.quality && *video.quality != std::floor(*video.quality)) {
    return refuse("quality", fmt::format("x264enc takes a whole number for quality, not {}", *video.quality));
  }
  video.speed = video.speed.value_or(Speed::medium);
  video.keyframe_interval = video.keyframe_interval.value_or(default_keyframe_interval);
  if (video.lookahead > video.keyframe_interval) {
    return refuse("lookahead",
                  fmt::format("x264 looks ahead no further than the keyframe interval, which is {}",
                              *video.keyframe_interval));
  }
  if (video.b_frames >= video.keyframe_interval) {
    return refuse("b_frames", fmt::format("b_frames must be below the keyframe interval, which is {}",
                                          *video.keyframe_interval));
  }

  gst::X264Settings settings = gst::X264Settings::preset(name_of(*video.speed));
  // The two fastest presets switch off the only user of the lookahead.
  settings.mb_tree = video.lookahead ? *video.lookahead > 0 : settings.mb_tree;
  video.lookahead = settings.lookahead =
      video.lookahead.value_or(std::min(settings.lookahead, *video.keyframe_interval));
  video.b_frames = settings.b_frames =
      video.b_frames.value_or(std::min(settings.b_frames, *video.keyframe_interval - 1));
  video.ref_frames = settings.references = video.ref_frames.value_or(settings.references);
  video.threads = settings.threads = video.threads.value_or(settings.frame_threads(request.stream()));

  if (video.max_bitrate_kbps) {
    return refuse("max_bitrate_kbps", "x264enc has no ceiling for a variable bitrate");
  }
  settings.vbv = video.rate_control == RateControl::cbr;

  ElementSpec element{"x264enc", {}, ElementSpec::Role::encoder};
  element.set("speed-preset", std::string{name_of(*video.speed)}, "speed")
      .set("key-int-max", *video.keyframe_interval, "keyframe_interval")

      .set("vbv-buf-capacity", settings.vbv ? 1000 : 0)
      .set("option-string",
           fmt::format("rc-lookahead={}:mbtree={:d}:bframes={}:ref={}:threads={}", settings.lookahead,
                       settings.mb_tree, settings.b_frames, settings.references, settings.threads));
  if (video.bitrate_kbps) {
    // Despite its name, this is the average-bitrate mode. x264enc caps it at that rate when it has a buffer.
    element.set("pass", "cbr").set("bitrate", *video.bitrate_kbps, "bitrate_kbps");
    video.rate_control = video.rate_control.value_or(RateControl::vbr);
  } else {
    video.quality = video.quality.value_or(default_quality);
    element.set("pass", "qual").set("quantizer", static_cast<std::uint64_t>(*video.quality), "quality");
  }
  return Encoder{element, video, needs_of(settings, request.stream(), element.factory),
                 own_bytes(settings, request.picture)};
}

}  // namespace tidepool::pipeline::software
