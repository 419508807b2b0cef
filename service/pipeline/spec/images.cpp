#include "service/pipeline/spec/images.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/spec/validation.h"
#include "service/pipeline/spec/video_fields.h"
#include "service/pipeline/units.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// The names of their containers, in the order of `ImageFormat`.
constexpr std::array<std::string_view, 4> image_extensions{".jpg", ".png", ".webp", ".gif"};

tl::unexpected<Error> invalid_images(const std::string& name, std::string why) {
  return fail(errc::invalid_job, std::move(why), output_field("images/" + name));
}

Result<> validate_image_times(const Images& images, ImageKind kind, const Trim& trim) {
  if (images.at && kind == ImageKind::storyboard) {
    return invalid_images("at_seconds", "a storyboard takes every_seconds, not at_seconds");
  }
  if (images.at && images.every) {
    return invalid_images("at_seconds",
                          "give at_seconds for one picture or every_seconds for a series, not both");
  }
  if (images.every && (*images.every < 10ms || *images.every > longest_time)) {
    return invalid_images("every_seconds", fmt::format("every_seconds must be from 0.01 to {}, not {:g}",
                                                       longest_time.count(), in_seconds(*images.every)));
  }
  if (!images.at) {
    return {};
  }
  if (*images.at < 0ns || *images.at > longest_time) {
    return invalid_images("at_seconds", fmt::format("at_seconds must be from 0 to {}, not {:g}",
                                                    longest_time.count(), in_seconds(*images.at)));
  }
  if (images.at < trim.start || (trim.end && images.at >= trim.end)) {
    return invalid_images(
        "at_seconds", fmt::format("{:g} s is outside the trim; at_seconds counts from the start of the input",
                                  in_seconds(*images.at)));
  }
  return {};
}

Result<> validate_tiling(const Images& images, ImageKind kind) {
  constexpr std::uint32_t most_tiles_in_line = 100;
  for (const auto& [name, count] : {std::pair{"columns", images.columns}, std::pair{"rows", images.rows}}) {
    if (count && kind != ImageKind::storyboard) {
      return invalid_images(
          name, fmt::format("{} is for sprite sheets, whose output is the .vtt file that lists them", name));
    }
    if (count && (*count < 1 || *count > most_tiles_in_line)) {
      return invalid_images(name,
                            fmt::format("{} must be from 1 to {}, not {}", name, most_tiles_in_line, *count));
    }
  }
  return {};
}

Result<> validate_image_video(const VideoSettings& video, const Images& images) {
  const auto not_for_pictures = [](const std::string& name) {
    return fail(errc::unsupported_setting,
                fmt::format("{} is for video and not for pictures, whether it is the output's own or a "
                            "preset's",
                            name),
                video_field(name));
  };
  Result<> valid = video.codec == Codec::automatic ? Result<>{} : not_for_pictures("codec");
  for_each_video_setting([&](const char* name, auto member) {
    if (valid && video.*member && !applies_to_images(name)) {
      valid = not_for_pictures(name);
    }
  });
  if (!valid) {
    return valid;
  }
  if (video.bit_depth.value_or(8) != 8) {
    return fail(errc::unsupported_setting, fmt::format("pictures have 8 bits, not {}", *video.bit_depth),
                video_field("bit_depth"));
  }
  if (const double quality = video.quality.value_or(0); !(quality >= 0 && quality <= 51)) {
    return fail(errc::invalid_job,
                fmt::format("the quality of pictures is from 0, the best, to 51, not {}", quality),
                video_field("quality"));
  }
  if (images.every && video.max_frame_rate > 0.0 &&
      in_seconds(*images.every) * *video.max_frame_rate < 0.999) {
    return fail(errc::invalid_job, "every_seconds asks for more pictures than max_frame_rate allows",
                video_field("max_frame_rate"));
  }
  return {};
}

/// A preset's `audio.channels` and the like say how any audio is encoded, so they may stay. A setting that
/// asks for a track may not.
Result<> validate_no_other_tracks(const Output& output) {
  const auto names_tracks = [](const auto& tracks) { return tracks && !tracks->empty(); };
  const bool names_codec =
      output.audio.codec != AudioCodec::automatic && output.audio.codec != AudioCodec::none;
  for (const auto& [name, given] :
       {std::pair{"renditions", !output.renditions.empty()},
        std::pair{"segment_seconds", output.segment_length.has_value()},
        std::pair{"audio/codec", names_codec}, std::pair{"audio/tracks", names_tracks(output.audio.tracks)},
        std::pair{"subtitle_tracks", names_tracks(output.subtitle_tracks)}}) {
    if (given) {
      std::string shown_name = name;
      std::ranges::replace(shown_name, '/', '.');
      return fail(errc::invalid_job,
                  fmt::format("pictures have no {}, whether the output's own or a preset's", shown_name),
                  output_field(name));
    }
  }
  return {};
}

}  // namespace

std::optional<ImageOutputType> image_type_of(const Output& output) {
  const Container* container = container_of(output.path);
  const std::string_view extension = container == nullptr ? "" : container->name();
  if (extension == ".vtt" && output.images) {
    return ImageOutputType{ImageFormat::jpeg, ImageKind::storyboard};
  }
  const auto* found = std::ranges::find(image_extensions, extension);
  if (found == image_extensions.end()) {
    return std::nullopt;
  }
  const auto format = static_cast<ImageFormat>(found - image_extensions.begin());
  if (!output.images && (format == ImageFormat::webp || format == ImageFormat::gif)) {
    return ImageOutputType{format, ImageKind::animation};
  }
  return ImageOutputType{format,
                         output.images && output.images->every ? ImageKind::series : ImageKind::poster};
}

std::string_view image_format_name(ImageFormat format) {
  return format == ImageFormat::jpeg ? "jpeg"
                                     : image_extensions.at(static_cast<std::size_t>(format)).substr(1);
}

bool applies_to_images(std::string_view setting) {
  return lists(
      "width height resolution crop max_frame_rate overlays burn_subtitles quality bit_depth "
      "copy_if_possible",
      setting);
}

Result<> validate_images(const Output& output, const Container& container, const Trim& trim) {
  const std::optional<ImageOutputType> type = image_type_of(output);
  if (!type) {
    return fail(
        errc::invalid_job,
        fmt::format("images is for a .jpg, .png, .webp, .gif or .vtt output, not for {}", container.name()),
        output_field("images"));
  }
  const Images images = output.images.value_or(Images{});
  return validate_no_other_tracks(output)
      .and_then([&] { return validate_image_times(images, type->kind, trim); })
      .and_then([&] { return validate_tiling(images, type->kind); })
      .and_then([&] { return validate_image_video(output.video, images); })
      .and_then([&] { return validate_videos(output, container); });
}

}  // namespace tidepool::pipeline
