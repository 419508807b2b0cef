#include "service/pipeline/plan/picture.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {
namespace {

/// 4:2:0 has no odd sizes. A length halfway between two even ones takes the smaller.
double nearest_even(double length) { return std::max(2.0, 2 * std::ceil(length / 2 - 0.5)); }

struct DisplayedSize {
  double width;
  double height;
};

DisplayedSize displayed_size(const VideoTrack& source, const Crop& crop) {
  const double width = (1.0 * source.width - crop.left - crop.right) * source.pixel_aspect.numerator /
                       source.pixel_aspect.denominator;
  const double height = 1.0 * source.height - crop.top - crop.bottom;
  return turns_on_side(source.orientation) ? DisplayedSize{height, width} : DisplayedSize{width, height};
}

/// Turns the margins of the displayed picture into those of the decoded frame.
Crop before_rotation(const Crop& shown, Orientation orientation) {
  const auto [left, top, right, bottom] = shown;
  // These are in the order of `Orientation`.
  const std::array<Crop, 8> turned{{{left, top, right, bottom},
                                    {top, right, bottom, left},
                                    {right, bottom, left, top},
                                    {bottom, left, top, right},
                                    {right, top, left, bottom},
                                    {left, bottom, right, top},
                                    {top, left, bottom, right},
                                    {bottom, right, top, left}}};
  return turned.at(static_cast<std::size_t>(orientation));
}

Result<Crop> whole_crop(const VideoTrack& source, const Crop& asked) {
  Crop crop = coding_of(source).crop;
  const DisplayedSize size = displayed_size(source, crop);
  if (asked == Crop{}) {
    return crop;
  }
  const double aspect = value_of(source.pixel_aspect);
  const bool fits =
      2.0 + asked.left + asked.right <= size.width && 2.0 + asked.top + asked.bottom <= size.height;
  if (fits) {
    const Crop stored = before_rotation(asked, source.orientation);
    crop.left += static_cast<std::uint32_t>(std::lround(stored.left / aspect));
    crop.right += static_cast<std::uint32_t>(std::lround(stored.right / aspect));
    crop.top += stored.top;
    crop.bottom += stored.bottom;
  }
  if (!fits || crop.left + crop.right >= source.width) {
    return fail(errc::invalid_job,
                fmt::format("the crop takes {} pixels from the width and {} from the height, and the picture "
                            "is only {:.0f}x{:.0f}",
                            std::uint64_t{asked.left} + asked.right, std::uint64_t{asked.top} + asked.bottom,
                            size.width, size.height),
                video_field("crop"));
  }
  return crop;
}

/// The factor that fits a picture into the 16:9 box of a resolution, which is turned to match the picture.
double scale_to_resolution(const DisplayedSize& size, std::uint32_t resolution) {
  const double long_side = 2 * std::ceil(resolution * 8.0 / 9);
  return std::min(long_side / std::max(size.width, size.height),
                  resolution / std::min(size.width, size.height));
}

Fraction limited_rate(Fraction source, double ceiling) {
  const double rate = value_of(source);
  // This allows for a ceiling that is written as 29.97, and for a source's rate that is an average.
  constexpr double rounding = 1.0001;
  if (rate <= ceiling * rounding) {
    return source;
  }
  // Keeping every second or third frame moves evenly, so it is preferred if it nearly reaches the ceiling.
  const double step = std::ceil(rate / ceiling / rounding);
  const AVRational limited = av_d2q(rate / step >= ceiling * 0.99 ? rate / step : ceiling, 240'000);
  return {static_cast<std::uint32_t>(limited.num), static_cast<std::uint32_t>(limited.den)};
}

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

Result<> check_encodable_colours(const VideoTrack& source) {
  if (const std::optional<unsigned> profile = coding_of(source).dolby_only_profile) {
    return fail(
        errc::input_unsupported,
        fmt::format("the video is Dolby Vision profile {}, which has no base layer in ordinary colours and "
                    "would come out purple and green; use a version in HDR10, HLG or SDR",
                    *profile),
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
  for (const auto& [name, length] : {std::pair{"width", settings.width}, std::pair{"height", settings.height},
                                     std::pair{"resolution", settings.resolution}}) {
    if (length.value_or(0) % 2 != 0) {
      return fail(errc::unsupported_setting,
                  fmt::format("{} must be even for 4:2:0 video, not {}", name, *length), video_field(name));
    }
  }

  const Result<Crop> crop = whole_crop(source, settings.crop.value_or(Crop{}));
  if (!crop) {
    return fail(crop.error());
  }
  const DisplayedSize shown = displayed_size(source, *crop);
  double scale = 1;
  if (settings.width) {
    scale = *settings.width / shown.width;
  } else if (settings.height) {
    scale = *settings.height / shown.height;
  } else if (settings.resolution) {
    scale = std::min(scale_to_resolution(shown, *settings.resolution), 1.0);
  }
  const double width = nearest_even(shown.width * scale);
  const double height = settings.height ? *settings.height : nearest_even(shown.height * scale);
  if (std::max(width, height) > longest_side) {
    return fail(errc::unsupported_setting,
                fmt::format("the output would be {:.0f}x{:.0f}; the limit is {} on each side", width, height,
                            longest_side),
                video_field(settings.height ? "height" : "width"));
  }
  const std::uint32_t depth = settings.codec == Codec::h264 || source.bit_depth <= 8 ? 8 : 10;
  const Fraction rate = source.frame_rate.value_or(default_frame_rate);
  return Picture{static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height),
                 settings.bit_depth.value_or(depth),
                 settings.max_frame_rate ? limited_rate(rate, *settings.max_frame_rate) : rate, *crop};
}

bool exceeds_source(const VideoTrack& source, const VideoSettings& settings) {
  const Picture picture = picture_for(source, settings).value();
  const Picture own = picture_for(source, {.crop = settings.crop}).value_or(picture);
  if (settings.resolution) {
    // A source that is an odd pixel short of the box still counts as filling it.
    return scale_to_resolution({own.width + 1.0, own.height + 1.0}, *settings.resolution) > 1;
  }
  // When both sides are given, the picture is fitted within them.
  const bool wider = picture.width > own.width;
  const bool taller = picture.height > own.height;
  return settings.width && settings.height ? wider && taller : wider || taller;
}

}  // namespace tidepool::pipeline
