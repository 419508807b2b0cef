#pragma once

#include <array>
#include <cstdint>

#include <gst/video/video.h>

namespace tidepool::gst {

/// The pixels to cut from a picture of a given size.
struct CropMargins {
  /// At the left, top, right and bottom.
  std::array<std::uint32_t, 4> sides{};
  /// The size that the margins are meant for. Zero means any size.
  std::uint32_t width = 0;
  std::uint32_t height = 0;

  /// What remains of a frame. If a stream changes its size, the margins take the same share of the new one. A
  /// crop that would leave no pixels is ignored.
  [[nodiscard]] GstVideoRectangle area_in(const GstVideoInfo& format) const {
    const auto scaled = [](std::uint32_t margin, gint present, std::uint32_t meant) {
      return static_cast<gint>(meant == 0 ? margin : std::int64_t{margin} * present / meant);
    };
    const gint left = scaled(sides[0], format.width, width);
    const gint top = scaled(sides[1], format.height, height);
    const GstVideoRectangle area{left, top, format.width - left - scaled(sides[2], format.width, width),
                                 format.height - top - scaled(sides[3], format.height, height)};
    return area.w > 0 && area.h > 0 ? area : GstVideoRectangle{0, 0, format.width, format.height};
  }
};

}  // namespace tidepool::gst
