#pragma once

#include <span>
#include <vector>

#include "service/pipeline/backends/video_chain.h"

// Where overlays and subtitles go in a rendition's picture.
namespace tidepool::pipeline {

struct PixelSize {
  int width = 0;
  int height = 0;

  [[nodiscard]] std::uint64_t area() const { return std::uint64_t{1} * width * height; }
};

struct PixelBox {
  int left = 0;
  int top = 0;
  int width = 0;
  int height = 0;
};

/// The box is always inside the picture. An image that is larger than the picture is shrunk, and the margin
/// gives way where there is no room for it.
[[nodiscard]] PixelBox place_overlay(const Overlay& overlay, PixelSize image, const Picture& picture);

/// How the source's picture lies in a rendition's.
struct SourceGeometry {
  PixelSize output;
  /// The source as it is stored and as it is displayed, after the container's crop and before the job's.
  PixelSize stored;
  PixelSize displayed;
  /// All of the displayed source, in the output's pixels. It reaches beyond the output where the job crops,
  /// and falls short of it where there are borders.
  PixelBox whole;

  [[nodiscard]] static SourceGeometry of(const VideoTrack& source, const Rendition& rendition);
};

/// Scales the parts of a bitmap subtitle from their canvas to the output. Parts that would be cut off are
/// moved inside, together with the others in their half of the picture.
[[nodiscard]] std::vector<PixelBox> place_bitmaps(std::span<const PixelBox> parts, PixelSize canvas,
                                                  const SourceGeometry& geometry);

}  // namespace tidepool::pipeline
