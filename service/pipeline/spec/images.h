#pragma once

#include <optional>

#include <tidepool/pipeline/job.h>

#include "service/pipeline/output/container.h"
#include "service/pipeline/storage/series.h"

namespace tidepool::pipeline {

enum class ImageFormat { jpeg, png, webp, gif };

enum class ImageKind {
  /// One picture.
  poster,
  /// Numbered files, with one picture in each.
  series,
  /// Sprite sheets, and the WebVTT file that says which tile is for which time.
  storyboard,
  animation,
};

struct ImageOutputType {
  ImageFormat format = ImageFormat::jpeg;
  ImageKind kind = ImageKind::poster;
};

/// The most pictures in a series or a storyboard.
inline constexpr std::uint64_t most_pictures = most_series_pictures;

/// What the output's extension and its `images` ask for. Empty for an output that is not made of pictures.
[[nodiscard]] std::optional<ImageOutputType> image_type_of(const Output& output);

/// A `.vtt` output is a package if it is a storyboard, which its extension alone does not tell.
[[nodiscard]] inline bool is_storyboard(const Output& output) {
  return image_type_of(output).value_or(ImageOutputType{}).kind == ImageKind::storyboard;
}

[[nodiscard]] std::string_view image_format_name(ImageFormat format);

/// Checks every setting of an output that has `images` or an `image_type_of`. The errors point at the fields
/// of the first output.
[[nodiscard]] Result<> validate_images(const Output& output, const Container& container, const Trim& trim);

/// Whether an image output takes this video setting, which is named as in a job.
[[nodiscard]] bool applies_to_images(std::string_view setting);

}  // namespace tidepool::pipeline
