#include "service/pipeline/plan/select_images.h"

#include <algorithm>
#include <cmath>

#include "service/pipeline/input/details.h"
#include "service/pipeline/input/input_format.h"
#include "service/pipeline/spec/video_fields.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr double usual_image_quality = 23;
constexpr std::uint32_t usual_tile_resolution = 90;
constexpr std::uint32_t usual_animation_resolution = 360;
constexpr double usual_most_animation_rate = 15;
/// Browsers show a frame for a tenth of a second if its delay is under two hundredths.
constexpr double most_animation_rate = 50;

VideoSettings image_settings(VideoSettings video, ImageKind kind, const VideoTrack& source) {
  video.bit_depth = 8;
  if (!has_size(video) && (kind == ImageKind::storyboard || kind == ImageKind::animation)) {
    video.resolution = kind == ImageKind::storyboard ? usual_tile_resolution : usual_animation_resolution;
  }
  if (kind != ImageKind::animation) {
    video.max_frame_rate.reset();
    return video;
  }
  // The default keeps every second, third or later frame, so that motion stays even.
  const double rate = value_of(source.frame_rate.value_or(default_frame_rate));
  const double step = std::ceil(rate / usual_most_animation_rate - 0.02);
  video.max_frame_rate = std::min(
      video.max_frame_rate.value_or(step > 1 ? rate / step : std::max(rate, usual_most_animation_rate)),
      most_animation_rate);
  return video;
}

/// How much of an input that ends at `end` is within the trim.
Time trimmed_length(const Trim& trim, Time end) {
  return std::max(std::min(end, trim.end.value_or(end)) - trim.start.value_or(0ns), 0ns);
}

/// A short video gets more tiles for each minute than a long one.
Time usual_tile_interval(const OutputSelection& to) {
  constexpr int enough_tiles = 100;
  const Time length = trimmed_length(to.job.trim, to.input.duration.value_or(longest_time));
  for (const Time interval : {1s, 2s, 5s}) {
    if (length <= interval * enough_tiles) {
      return interval;
    }
  }
  return 10s;
}

Result<> check_image_plan(const OutputSelection& to, const ImagePlan& plan, const Picture& picture) {
  const Time length = declares_duration(to.input) ? to.input.duration.value_or(Time::max()) : Time::max();
  if (plan.kind == ImageKind::poster && plan.first >= length) {
    return fail(errc::invalid_job,
                fmt::format("there is no picture at {:g} s: the input ends at {:g} s",
                            in_seconds(*plan.first), in_seconds(length)),
                output_field("images/at_seconds"));
  }
  if (plan.every && length < Time::max() &&
      trimmed_length(to.job.trim, length) > *plan.every * 1.0 * most_pictures) {
    return fail(errc::invalid_job,
                fmt::format("a picture every {:g} s would make more than the {} that an output may have",
                            in_seconds(*plan.every), most_pictures),
                output_field("images/every_seconds"));
  }
  const std::uint32_t width = picture.width * plan.grid.columns;
  const std::uint32_t height = picture.height * plan.grid.rows;
  if (std::max(width, height) > longest_side) {
    return fail(errc::unsupported_setting,
                fmt::format("a sheet of {}x{} tiles would be {}x{}; the limit is {} on each side",
                            picture.width, picture.height, width, height, longest_side),
                output_field(width > longest_side ? "images/columns" : "images/rows"));
  }
  return {};
}

ImagePlan image_plan_for(const OutputSelection& to, ImageOutputType type, const Picture& picture) {
  const Images images = to.output.images.value_or(Images{});
  ImagePlan plan{type, images.at, images.every};
  plan.quality = to.output.video.quality.value_or(usual_image_quality);
  if (type.kind == ImageKind::storyboard) {
    const double rate = to.output.video.max_frame_rate.value_or(1);
    plan.every =
        images.every.value_or(std::max(usual_tile_interval(to), std::chrono::round<Time>(Seconds{1 / rate})));
    plan.grid = storyboard::grid_for(images, picture.width, picture.height);
  }
  if (plan.every) {
    plan.first = to.job.trim.start.value_or(0ns);
    plan.count = std::min<std::uint64_t>(
        trimmed_length(to.job.trim, details_of(to.input).span) / *plan.every + 1, most_pictures);
  }
  return plan;
}

EffectiveImages effective_images(const ImagePlan& plan, const Picture& picture) {
  EffectiveImages effective{std::string{image_format_name(plan.format)}, picture.width, picture.height,
                            plan.every ? std::nullopt : plan.first, plan.every};
  if (plan.kind == ImageKind::storyboard) {
    effective.columns = plan.grid.columns;
    effective.rows = plan.grid.rows;
  } else if (plan.kind == ImageKind::animation) {
    effective.frame_rate = value_of(picture.frame_rate);
  }
  return effective;
}

}  // namespace

Result<> select_images(const OutputSelection& to) {
  if (!to.input.video) {
    return fail(errc::invalid_job,
                fmt::format("the input has no video to take the pictures of '{}' from", to.name()),
                output_field("path", to.index));
  }
  const VideoTrack& source = *to.input.video;
  if (Result<> encodable = check_encodable_colours(source); !encodable) {
    return encodable;
  }
  const ImageOutputType type = *image_type_of(to.output);
  const VideoSettings settings = image_settings(to.output.video, type.kind, source);
  const OutputIndex place{to.index};
  return picture_for(source, settings)
      .and_then([&](const Picture& picture) {
        const ImagePlan plan = image_plan_for(to, type, picture);
        return check_image_plan(to, plan, picture).map([&] {
          to.effective.images = effective_images(plan, picture);
          to.selection.renditions.push_back(
              {.place = place, .settings = settings, .picture = picture, .images = plan});
          to.selection.metadata.emplace_back();
        });
      })
      .map_error([&](Error error) { return place.locate(std::move(error)); });
}

bool encodes_video(const TrackSelection& selection) {
  return std::ranges::any_of(selection.renditions, [](const Rendition& one) { return !one.images; });
}

bool skips_gops(const MediaInfo& input, const TrackSelection& selection) {
  // Only indexed containers flag keyframes reliably, and a deinterlacer needs a frame's neighbours.
  return !selection.renditions.empty() && details_of(input).indexed && !input.video->interlaced &&
         std::ranges::all_of(selection.renditions, [](const Rendition& one) {
           return one.images && one.images->kind != ImageKind::animation;
         });
}

Job narrowed_to_posters(Job job) {
  Span read{Time::max(), Time::min()};
  for (const Output& output : job.outputs) {
    if (const auto type = image_type_of(output); !type || type->kind != ImageKind::poster) {
      return job;
    }
    const std::optional<Time> at = output.images ? output.images->at : std::nullopt;
    const Time from = at.value_or(job.trim.start.value_or(0ns));
    read = {std::min(read.start, from), std::max(read.end, from + (at ? 1ms : longest_blank_search))};
  }
  job.trim = {read.start, std::min(read.end, job.trim.end.value_or(read.end))};
  return job;
}

}  // namespace tidepool::pipeline
