#include "service/pipeline/backends/filters/filter_list.h"

#include <algorithm>

#include "service/pipeline/spec/drawing_settings.h"

namespace tidepool::pipeline {

std::vector<VideoFilter> filters_for(const VideoTrack& source, const Rendition& rendition) {
  const Picture& picture = rendition.picture;
  // Eight bits cannot carry HDR.
  const bool tone_maps = source.hdr && picture.bit_depth == 8;
  const bool sideways = turns_on_side(source.orientation);

  std::vector<VideoFilter> filters{DeinterlaceFilter{source.interlaced}};
  if (picture.crop != Crop{}) {
    filters.emplace_back(CropFilter{picture.crop, source.width, source.height});
  }
  // Scaling comes early, because the output is usually smaller and makes the later filters cheaper.
  filters.emplace_back(
      ScaleFilter{.width = sideways ? picture.height : picture.width,
                  .height = sideways ? picture.width : picture.height,
                  .bit_depth = tone_maps ? 10 : picture.bit_depth,
                  .anamorphic = source.pixel_aspect.numerator != source.pixel_aspect.denominator});
  if (source.orientation != Orientation::upright) {
    filters.emplace_back(RotateFilter{source.orientation});
  }
  if (tone_maps) {
    filters.emplace_back(ToneMapFilter{});
  }
  if (has_drawings(rendition.settings)) {
    filters.emplace_back(DrawFilter{});
  }
  return filters;
}

std::size_t shared_filter_count(std::span<const VideoFilter> filters) {
  const auto is_shared = [](const VideoFilter& filter) {
    return std::holds_alternative<DeinterlaceFilter>(filter);
  };
  return std::ranges::find_if_not(filters, is_shared) - filters.begin();
}

}  // namespace tidepool::pipeline
