#pragma once

#include <memory>
#include <vector>

#include "gst-plugin/support/sprites.h"
#include "service/pipeline/drawing/placement.h"

struct ass_image;

namespace tidepool::pipeline {

/// A transparent picture on which libass's images are composited.
class AssCanvas {
 public:
  explicit AssCanvas(PixelSize size);

  /// Paints a list of images over what is there.
  void paint(const ass_image* images);
  /// Clears the canvas. Returns one sprite for each band of rows that was painted, so that the empty rows
  /// between a sign at the top and speech at the bottom cost nothing.
  [[nodiscard]] std::vector<codecs::Sprite> take_sprites();

 private:
  struct Extent {
    int left;
    int top;
    int right;
    int bottom;
  };

  std::shared_ptr<AVFrame> pixels_;
  std::vector<Extent> painted_;
};

}  // namespace tidepool::pipeline
