#include "service/pipeline/plan/picture.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/input/coding.h"

namespace tidepool::pipeline {
namespace {

/// 4:2:0 has no odd sizes. A length halfway between two even ones takes the smaller.
double nearest_even(double length) { return std::max(2.0, 2 * std::ceil(length / 2 - 0.5)); }

}  // namespace

bool turns_on_side(Orientation orientation) {
  return orientation == Orientation::rotate_90 || orientation == Orientation::rotate_270 ||
         orientation == Orientation::transpose || orientation == Orientation::transverse;
}

const char* video_direction(Orientation orientation) {
  constexpr std::array names{"identity", "90r", "180", "90l", "horiz", "vert", "ul-lr", "ur-ll"};
  return names.at(static_cast<std::size_t>(orientation));
}

Result<> check_size(std::uint32_t width, std::uint32_t height) {
  if (std::max(width, height) > longest_side) {
    return fail(errc::input_unsupported,
                fmt::format("the video is {}x{}; the limit is {} on each side", width, height, longest_side),
                "/input");
  }
  return {};
}

Result<Picture> picture_for(const VideoTrack& source, const VideoSettings& settings) {
  if (source.width == 0 || source.height == 0) {
    return fail(errc::input_corrupt, "the video track does not state its size", "/input");
  }
  if (const Result<> allowed = check_size(source.width, source.height); !allowed) {
    return fail(allowed.error());
  }
  for (const auto& [name, length] :
       {std::pair{"width", settings.width}, std::pair{"height", settings.height}}) {
    if (length.value_or(0) % 2 != 0) {
      return fail(errc::unsupported_setting,
                  fmt::format("{} must be even for 4:2:0 video, not {}", name, *length), video_field(name));
    }
  }

  const Crop& crop = coding_of(source).crop;
  double shown_width = static_cast<double>(source.width - crop.left - crop.right) *
                       source.pixel_aspect.numerator / source.pixel_aspect.denominator;
  double shown_height = source.height - crop.top - crop.bottom;
  if (turns_on_side(source.orientation)) {
    std::swap(shown_width, shown_height);
  }
  double scale = 1;
  if (settings.width) {
    scale = *settings.width / shown_width;
  } else if (settings.height) {
    scale = *settings.height / shown_height;
  }
  const double width = nearest_even(shown_width * scale);
  const double height = settings.height ? *settings.height : nearest_even(shown_height * scale);
  if (std::max(width, height) > longest_side) {
    return fail(errc::unsupported_setting,
                fmt::format("the output would be {:.0f}x{:.0f}; the limit is {} on each side", width, height,
                            longest_side),
                video_field(settings.height ? "height" : "width"));
  }
  const std::uint32_t depth = settings.codec == Codec::h264 || source.bit_depth <= 8 ? 8 : 10;
  return Picture{static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height),
                 settings.bit_depth.value_or(depth), source.frame_rate.value_or(default_frame_rate)};
}

}  // namespace tidepool::pipeline
