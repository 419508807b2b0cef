#pragma once

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "service/pipeline/backends/video_chain.h"
#include "service/pipeline/input/coding.h"

namespace tidepool::pipeline {

// What must be done to a source's pictures, whichever engine does it. A new filter needs a struct here, a
// place in `filters_for`, and its CPU implementation in cpu_filters.cpp. A GPU's provider declines any filter
// that it does not know, and the CPU then does the work.
//
// Each filter's `action` completes the sentence "it is the CPU that ...".

/// Every list has this filter, because a progressive stream can turn interlaced midway.
struct DeinterlaceFilter {
  static constexpr std::string_view action = "deinterlaces";
  /// Whether the stream is interlaced now.
  bool interlaced = false;
};

struct CropFilter {
  static constexpr std::string_view action = "crops";
  Crop margins;
  /// The size that the margins are for, which a stream may leave midway.
  std::uint32_t width = 0;
  std::uint32_t height = 0;
};

/// Converts to 4:2:0 with square pixels. Every list has this filter, because a stream's format can change
/// midway.
struct ScaleFilter {
  static constexpr std::string_view action = "scales";
  /// The size before any rotation.
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t bit_depth = 8;
  /// The source's pixels are not square.
  bool anamorphic = false;

  bool operator==(const ScaleFilter&) const = default;
};

/// Rotates or flips the picture so that it is upright.
struct RotateFilter {
  static constexpr std::string_view action = "rotates";
  Orientation orientation = Orientation::upright;
};

/// From 10-bit HDR to 8-bit SDR.
struct ToneMapFilter {
  static constexpr std::string_view action = "tone-maps HDR";
};

/// Draws the rendition's subtitles and then its overlays. `Drawings` supplies them when the job runs.
struct DrawFilter {
  static constexpr std::string_view action = "draws overlays and subtitles";
};

using VideoFilter =
    std::variant<DeinterlaceFilter, CropFilter, ScaleFilter, RotateFilter, ToneMapFilter, DrawFilter>;

/// The filters that turn the source's pictures into the rendition's, in order.
[[nodiscard]] std::vector<VideoFilter> filters_for(const VideoTrack& source, const Rendition& rendition);

/// How many filters at the start of a list are the same for every rendition, and so run once for all of them.
[[nodiscard]] std::size_t shared_filter_count(std::span<const VideoFilter> filters);

}  // namespace tidepool::pipeline
