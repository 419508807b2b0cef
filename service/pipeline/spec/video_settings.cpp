#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <tidepool/pipeline/plan.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/output/shared_segments.h"
#include "service/pipeline/spec/validation.h"
#include "service/pipeline/spec/video_fields.h"

namespace tidepool::pipeline {
namespace {

struct Range {
  const char* name;
  std::optional<std::uint32_t> VideoSettings::* member;
  std::uint32_t least;
  std::uint32_t most;
};

// No encoder accepts a value outside these ranges. Each engine narrows them further.
constexpr std::array ranges{
    Range{"width", &VideoSettings::width, 2, 8192},
    Range{"height", &VideoSettings::height, 2, 8192},
    Range{"resolution", &VideoSettings::resolution, 2, 4608},
    Range{"bitrate_kbps", &VideoSettings::bitrate_kbps, 1, 2'000'000},
    Range{"max_bitrate_kbps", &VideoSettings::max_bitrate_kbps, 1, 2'000'000},
    Range{"lookahead", &VideoSettings::lookahead, 0, 250},
    Range{"async_depth", &VideoSettings::async_depth, 1, 64},
    Range{"b_frames", &VideoSettings::b_frames, 0, 16},
    Range{"ref_frames", &VideoSettings::ref_frames, 1, 16},
    Range{"keyframe_interval", &VideoSettings::keyframe_interval, 1, 1'000'000},
    Range{"threads", &VideoSettings::threads, 1, 128},
};

constexpr std::size_t most_overlays = 8;

tl::unexpected<Error> invalid_video(const std::string& setting, std::string why) {
  return fail(errc::invalid_job, std::move(why), video_field(setting));
}

Result<> validate_ranges(const VideoSettings& video) {
  for (const Range& range : ranges) {
    const auto& value = video.*range.member;
    if (value && (*value < range.least || *value > range.most)) {
      return invalid_video(range.name, fmt::format("{} must be from {} to {}, not {}", range.name,
                                                   range.least, range.most, *value));
    }
  }
  if (video.bit_depth && *video.bit_depth != 8 && *video.bit_depth != 10) {
    return invalid_video("bit_depth", fmt::format("bit_depth must be 8 or 10, not {}", *video.bit_depth));
  }
  if (const double rate = video.max_frame_rate.value_or(1); !(rate >= 0.01 && rate <= 1000)) {
    return invalid_video("max_frame_rate",
                         fmt::format("max_frame_rate must be from 0.01 to 1000, not {}", rate));
  }
  if (video.resolution && (video.width || video.height)) {
    return invalid_video("resolution", "give resolution, or width and height, not both");
  }
  return {};
}

Result<> validate_rate_control(const VideoSettings& video) {
  if (video.quality && video.bitrate_kbps) {
    return invalid_video(
        "quality", "give quality or bitrate_kbps, not both; max_bitrate_kbps puts a ceiling on a quality");
  }
  if (video.rate_control && !video.bitrate_kbps) {
    return invalid_video("rate_control", "rate_control needs bitrate_kbps");
  }
  if (video.max_bitrate_kbps &&
      (video.rate_control == RateControl::cbr || video.max_bitrate_kbps < video.bitrate_kbps)) {
    return invalid_video(
        "max_bitrate_kbps",
        fmt::format("max_bitrate_kbps is for vbr, and must be at least the bitrate_kbps of {}",
                    *video.bitrate_kbps));
  }
  const double worst = video.codec == Codec::av1 || video.codec == Codec::vp9 ? 63 : 51;
  if (const double quality = video.quality.value_or(0); !(quality >= 0 && quality <= worst)) {
    return invalid_video("quality", fmt::format("quality must be from 0 to {} for {}, not {}", worst,
                                                name_of(video.codec), quality));
  }
  return {};
}

Result<> validate_profile(const VideoSettings& video) {
  if (!video.profile) {
    return {};
  }
  if (video.codec != Codec::h264) {
    return invalid_video("profile", fmt::format("profile is for H.264, not for {}", name_of(video.codec)));
  }
  if (video.bit_depth > 8U) {
    return invalid_video("profile", fmt::format("H.264's {} profile has 8 bits, not {}",
                                                name_of(*video.profile), *video.bit_depth));
  }
  if (video.profile == Profile::baseline && video.b_frames > 0U) {
    return invalid_video("b_frames", "H.264's baseline profile has no B-frames");
  }
  return {};
}

Result<> validate_overlay(const Overlay& overlay, const std::string& name) {
  if (const double width = overlay.width.value_or(1); !(width > 0 && width <= 1)) {
    return invalid_video(
        name + "width",
        fmt::format("an overlay's width is a fraction of the output's, above 0 and at most 1, not {}",
                    width));
  }
  if (!(overlay.margin >= 0 && overlay.margin < 0.5)) {
    return invalid_video(
        name + "margin",
        fmt::format("an overlay's margin is a fraction of the output's width, from 0 to below 0.5, not {}",
                    overlay.margin));
  }
  if (!(overlay.opacity >= 0 && overlay.opacity <= 1)) {
    return invalid_video(name + "opacity",
                         fmt::format("opacity must be from 0 to 1, not {}", overlay.opacity));
  }
  return validate_path(overlay.image, video_field(name + "image"));
}

Result<> validate_drawing(const VideoSettings& video) {
  const std::vector<Overlay> overlays = video.overlays.value_or(std::vector<Overlay>{});
  if (overlays.size() > most_overlays) {
    return invalid_video("overlays", fmt::format("a video has at most {} overlays", most_overlays));
  }
  for (std::size_t index = 0; index < overlays.size(); ++index) {
    if (auto valid = validate_overlay(overlays[index], fmt::format("overlays/{}/", index)); !valid) {
      return valid;
    }
  }
  const std::optional<BurnedSubtitles>& burned = video.burn_subtitles;
  if (burned && burned->track.has_value() != burned->file.empty()) {
    return invalid_video("burn_subtitles", "burn_subtitles takes either a track or a file");
  }
  return burned && !burned->track ? validate_path(burned->file, video_field("burn_subtitles/file"))
                                  : Result<>{};
}

Result<> validate_copy(const VideoSettings& video) {
  if (video.driver_tone_mapping.value_or(false)) {
    return fail(errc::unsupported_setting, "the driver cannot tone-map a video that is copied",
                video_field("driver_tone_mapping"));
  }
  Result<> valid;
  for_each_video_setting([&](const char* name, auto member) {
    if (valid && video.*member) {
      valid =
          invalid_video(name, fmt::format("{} is for video that is encoded, not for the codec copy", name));
    }
  });
  return valid;
}

/// A copied rendition takes none of the ladder's shared settings. Those that change what is shown must not be
/// lost like that, since a watermark or a crop would be missing from one rendition.
Result<> validate_shared_with_copy(const VideoSettings& shared) {
  for (const auto& [name, given] : {std::pair{"crop", shared.crop.value_or(Crop{}) != Crop{}},
                                    std::pair{"overlays", shared.overlays && !shared.overlays->empty()},
                                    std::pair{"burn_subtitles", shared.burn_subtitles.has_value()},
                                    std::pair{"max_frame_rate", shared.max_frame_rate.has_value()}}) {
    if (given) {
      return invalid_video("codec",
                           fmt::format("a copied rendition cannot have the {0} of the output's video; "
                                       "encode it, or set {0} on the other renditions only",
                                       name));
    }
  }
  return {};
}

Result<> validate_video(const VideoSettings& video) {
  if (video.codec == Codec::copy) {
    return validate_copy(video);
  }
  return validate_ranges(video)
      .and_then([&] { return validate_rate_control(video); })
      .and_then([&] { return validate_profile(video); })
      .and_then([&] { return validate_drawing(video); });
}

}  // namespace

Result<> validate_videos(const Output& output, const Container& container) {
  const std::vector<VideoSettings> videos = videos_of(output);
  const auto is_encoded = [](const VideoSettings& video) { return video.codec != Codec::copy; };
  Result<> valid;
  for (std::uint32_t index = 0; index < videos.size() && valid; ++index) {
    const VideoSettings& video = videos[index];
    valid = validate_video(video).and_then(
        [&] { return is_encoded(video) ? Result<>{} : validate_shared_with_copy(output.video); });
    if (valid && !container.video.empty() && video.codec != Codec::copy &&
        !lists(container.video, name_of(video.codec))) {
      valid = fail(errc::unsupported_setting,
                   fmt::format("{} cannot hold {}; it takes: {}", container.name(), name_of(video.codec),
                               container.video),
                   video_field("codec"));
    } else if (valid && is_encoded(video) &&
               video.keyframe_interval != std::ranges::find_if(videos, is_encoded)->keyframe_interval) {
      valid = fail(errc::invalid_job,
                   "the renditions' keyframes must fall together, so they share one keyframe_interval",
                   video_field("keyframe_interval"));
    }
    // If the wrong value comes from the output's own `video`, the error points there and not at the
    // rendition.
    const Result<> shared = validate_video(overlaid({.codec = video.codec}, output.video));
    if (!valid && !output.renditions.empty() && (shared || shared.error().field != valid.error().field)) {
      return fail(OutputIndex{0, index}.locate(valid.error()));
    }
  }
  return valid;
}

}  // namespace tidepool::pipeline

namespace tidepool {

VideoSettings overlaid(VideoSettings base, const VideoSettings& changes) {
  if (changes.codec == Codec::copy) {
    return changes;
  }
  if (base.codec == Codec::copy && changes != VideoSettings{}) {
    base.codec = Codec::automatic;
  }
  if (pipeline::has_size(changes)) {
    base.width = base.height = base.resolution = std::nullopt;
  }
  // A ceiling belongs to its mode of rate control, so a new quality keeps only the ceiling of a quality.
  if (changes.bitrate_kbps || (changes.quality && (base.bitrate_kbps || base.rate_control))) {
    base.quality.reset();
    base.bitrate_kbps = base.max_bitrate_kbps = std::nullopt;
    base.rate_control = changes.quality ? std::nullopt : base.rate_control;
  }
  pipeline::for_each_video_setting([&](const char* /*name*/, auto member) {
    if (changes.*member) {
      base.*member = changes.*member;
    }
  });
  base.codec = changes.codec == Codec::automatic ? base.codec : changes.codec;
  return base;
}

void Adjustment::apply_to(Job& job) const {
  if (output >= job.outputs.size() || (rendition && *rendition >= job.outputs[output].renditions.size())) {
    return;
  }
  const std::optional<std::uint32_t> partner = pipeline::segment_partner(job, output);
  VideoSettings& video = rendition ? job.outputs[output].renditions[*rendition] : job.outputs[output].video;
  for (const pipeline::Range& range : pipeline::ranges) {
    if (setting == range.name) {
      video.*range.member = to;
    }
  }
  // Two outputs share their segments only as long as they have the same settings.
  if (partner) {
    job.outputs[*partner].video = job.outputs[output].video;
    job.outputs[*partner].renditions = job.outputs[output].renditions;
  }
}

}  // namespace tidepool
