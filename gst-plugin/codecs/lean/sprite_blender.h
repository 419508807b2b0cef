#pragma once

#include "gst-plugin/support/filter_graph.h"
#include "gst-plugin/support/sprites.h"

namespace tidepool::codecs {

/// Draws one sprite on any number of frames, with libavfilter's `overlay`.
class SpriteBlender {
 public:
  /// Converts the sprite to the colours of `frames`, which are `I420` or `I420_10LE`.
  [[nodiscard]] static Result<SpriteBlender> create(const Sprite& sprite, const GstVideoInfo& frames);

  /// Whether this blender was made from that sprite.
  [[nodiscard]] bool draws(const Sprite& sprite) const;
  [[nodiscard]] Result<> draw_on(GstVideoFrame& frame);

 private:
  SpriteBlender(const Sprite& sprite, FilterGraph graph)
      : pixels_(sprite.pixels), place_{{}, sprite.x, sprite.y, sprite.opacity}, graph_(std::move(graph)) {}

  /// The graph has its own copy of the pixels, so these are not kept alive.
  std::weak_ptr<const AVFrame> pixels_;
  Sprite place_;
  FilterGraph graph_;
  std::int64_t frames_ = 0;
};

}  // namespace tidepool::codecs
