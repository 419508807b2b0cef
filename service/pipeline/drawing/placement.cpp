#include "service/pipeline/drawing/placement.h"

#include <algorithm>
#include <cmath>

#include "service/pipeline/input/coding.h"

namespace tidepool::pipeline {
namespace {

int nearest_pixel(double length) { return static_cast<int>(std::lround(length)); }

/// `alignment` is 0 for the start of a side, 1 for its middle and 2 for its end. The result is even, as with
/// FFmpeg's overlay filter, so that the image's edge does not split a chroma sample.
int overlay_offset(int alignment, int length, int room, double margin) {
  const double spare = room - length;
  const double wanted = alignment == 0 ? margin : alignment == 1 ? spare / 2 : spare - margin;
  return static_cast<int>(std::clamp(wanted, 0.0, spare)) / 2 * 2;
}

struct CanvasScale {
  double across;
  double down;
};

/// A canvas covers the picture that the subtitles were made for, but a copy of a film has often lost its
/// black bars since. The canvas then keeps its shape, and is centred on the picture.
CanvasScale scale_of_canvas(PixelSize canvas, const SourceGeometry& geometry) {
  constexpr int tallest_standard_definition = 576;
  constexpr double tolerance = 0.05;
  const double across = 1.0 * geometry.whole.width / canvas.width;
  const double down = 1.0 * geometry.whole.height / canvas.height;
  if (std::abs(1.0 * canvas.width / geometry.stored.width - 1) < tolerance &&
      canvas.height > geometry.stored.height * (1 + tolerance)) {
    return {across, 1.0 * geometry.whole.height / geometry.stored.height};
  }
  // The pixels of a standard-definition canvas are not square, and it is stretched over the picture.
  const bool has_shape_of_frame =
      std::abs(1.0 * canvas.width * geometry.stored.height / canvas.height / geometry.stored.width - 1) <
      tolerance;
  if (has_shape_of_frame || canvas.height <= tallest_standard_definition) {
    return {across, down};
  }
  return {std::max(across, down), std::max(across, down)};
}

}  // namespace

PixelBox place_overlay(const Overlay& overlay, PixelSize image, const Picture& picture) {
  const PixelSize room{static_cast<int>(picture.width), static_cast<int>(picture.height)};
  const double scale = std::min({overlay.width ? *overlay.width * room.width / image.width : 1.0,
                                 1.0 * room.width / image.width, 1.0 * room.height / image.height});
  const int width = std::max(nearest_pixel(image.width * scale), 1);
  const int height = std::max(nearest_pixel(image.height * scale), 1);
  // The positions are listed row by row.
  const auto position = static_cast<int>(overlay.position);
  const double margin = overlay.margin * room.width;
  return {overlay_offset(position % 3, width, room.width, margin),
          overlay_offset(position / 3, height, room.height, margin), width, height};
}

SourceGeometry SourceGeometry::of(const VideoTrack& source, const Rendition& rendition) {
  const Crop& aperture = coding_of(source).crop;
  PixelSize stored{static_cast<int>(source.width - aperture.left - aperture.right),
                   static_cast<int>(source.height - aperture.top - aperture.bottom)};
  PixelSize displayed{std::max(nearest_pixel(1.0 * stored.width * source.pixel_aspect.numerator /
                                             source.pixel_aspect.denominator),
                               1),
                      stored.height};
  if (turns_on_side(source.orientation)) {
    std::swap(stored.width, stored.height);
    std::swap(displayed.width, displayed.height);
  }
  const PixelSize output{static_cast<int>(rendition.picture.width),
                         static_cast<int>(rendition.picture.height)};
  const Crop crop = rendition.settings.crop.value_or(Crop{});
  const double kept_width = 1.0 * displayed.width - crop.left - crop.right;
  const double kept_height = 1.0 * displayed.height - crop.top - crop.bottom;
  const double scale = std::min(output.width / kept_width, output.height / kept_height);
  // The scaler leaves out a border that is only a rounding error.
  const auto filled = [&](double kept, int room) { return room - kept * scale < 3 ? room : kept * scale; };
  const double width = filled(kept_width, output.width);
  const double height = filled(kept_height, output.height);
  return {output,
          stored,
          displayed,
          {nearest_pixel((output.width - width) / 2 - crop.left * width / kept_width),
           nearest_pixel((output.height - height) / 2 - crop.top * height / kept_height),
           std::max(nearest_pixel(displayed.width * width / kept_width), 1),
           std::max(nearest_pixel(displayed.height * height / kept_height), 1)}};
}

std::vector<PixelBox> place_bitmaps(std::span<const PixelBox> parts, PixelSize canvas,
                                    const SourceGeometry& geometry) {
  const auto [output, stored, displayed, whole] = geometry;
  CanvasScale scale = scale_of_canvas(canvas, geometry);
  double shrink = 1;
  for (const PixelBox& part : parts) {
    shrink = std::min(
        {shrink, output.width / (part.width * scale.across), output.height / (part.height * scale.down)});
  }
  const double left = whole.left + (whole.width - canvas.width * scale.across * shrink) / 2;
  const double top = whole.top + (whole.height - canvas.height * scale.down) / 2;
  // What is shrunk stays at the same end of the picture.
  const double sunk = canvas.height * scale.down * (1 - shrink);
  scale = {scale.across * shrink, scale.down * shrink};
  const auto is_low = [&](const PixelBox& part) { return 2 * part.top + part.height > canvas.height; };

  constexpr int margins_in_height = 50;
  const int margin = output.height / margins_in_height;
  std::vector<PixelBox> boxes;
  int raise = 0;
  int lower = 0;
  for (const PixelBox& part : parts) {
    const PixelBox& box =
        boxes.emplace_back(PixelBox{nearest_pixel(left + part.left * scale.across),
                                    nearest_pixel(top + part.top * scale.down + (is_low(part) ? sunk : 0)),
                                    std::clamp(nearest_pixel(part.width * scale.across), 1, output.width),
                                    std::clamp(nearest_pixel(part.height * scale.down), 1, output.height)});
    if (const int beyond = box.top + box.height - output.height; is_low(part) && beyond > 0) {
      raise = std::max(raise, beyond + margin);
    } else if (!is_low(part) && box.top < 0) {
      lower = std::max(lower, margin - box.top);
    }
  }
  for (std::size_t index = 0; PixelBox & box : boxes) {
    box.left = std::clamp(box.left, 0, output.width - box.width);
    box.top = std::clamp(box.top + (is_low(parts[index++]) ? -raise : lower), 0, output.height - box.height);
  }
  return boxes;
}

}  // namespace tidepool::pipeline
