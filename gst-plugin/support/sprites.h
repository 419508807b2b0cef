#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "gst-plugin/support/libav.h"

// The pictures that `leandraw` draws over video.
namespace tidepool::codecs {

/// A picture and its place in a frame.
struct Sprite {
  /// Planar 8-bit RGB (`GBRAP`) with BT.709's primaries and straight alpha. It comes from one of the
  /// functions below, which align its rows.
  std::shared_ptr<const AVFrame> pixels;
  /// The top left corner. Neither is negative.
  int x = 0;
  int y = 0;
  /// Multiplies the alpha.
  double opacity = 1;
};

/// Returns the sprites for the frame with this timestamp, the lowest first. It is called on a streaming
/// thread, and may block. A sprite is converted once for as long as the same one is returned.
using SpriteSource = std::function<Result<std::vector<Sprite>>(GstClockTime)>;

/// Returns transparent pixels. Throws `std::bad_alloc` if memory runs out.
[[nodiscard]] std::shared_ptr<AVFrame> blank_sprite(int width, int height);

/// Converts a picture of any format, turns it as its display matrix says, and scales it to this size.
[[nodiscard]] Result<std::shared_ptr<AVFrame>> scaled_sprite(const AVFrame& picture, int width, int height);

/// Whether a picture's display matrix swaps its width and height.
[[nodiscard]] bool is_stored_sideways(const AVFrame& picture);

}  // namespace tidepool::codecs

namespace tidepool::gst {

inline constexpr const char* drawing_factory = "leandraw";

/// Call it before the `leandraw` element starts. Without a source, the element draws nothing.
void set_sprite_source(GstElement* element, codecs::SpriteSource source);

}  // namespace tidepool::gst
