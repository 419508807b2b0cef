#include "gst-plugin/codecs/lean/sprite_blender.h"

#include <fmt/format.h>

#include "gst-plugin/codecs/lean/sprite_pixels.h"

namespace tidepool::codecs {
namespace {

/// Wraps a frame without owning it. The result counts as writable, so a filter changes the frame itself.
AvPtr<AVFrame> writable_picture_on(GstVideoFrame& frame) {
  auto picture = allocated(av_frame_alloc());
  picture->format = pixel_format(GST_VIDEO_FRAME_FORMAT(&frame));
  picture->width = GST_VIDEO_FRAME_WIDTH(&frame);
  picture->height = GST_VIDEO_FRAME_HEIGHT(&frame);
  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(&frame); ++plane) {
    picture->data[plane] = static_cast<std::uint8_t*>(frame.data[plane]);
    picture->linesize[plane] = GST_VIDEO_FRAME_PLANE_STRIDE(&frame, plane);
  }
  picture->buf[0] =
      av_buffer_create(picture->data[0], 0, [](void* /*owner*/, std::uint8_t* /*data*/) {}, nullptr, 0);
  return picture->buf[0] != nullptr ? std::move(picture) : throw std::bad_alloc{};
}

}  // namespace

Result<SpriteBlender> SpriteBlender::create(const Sprite& sprite, const GstVideoInfo& frames) {
  const std::string options =
      fmt::format("x={}:y={}:eval=init:format={}", GST_ROUND_DOWN_2(sprite.x), GST_ROUND_DOWN_2(sprite.y),
                  frames.finfo->depth[0] > 8 ? "yuv420p10" : "yuv420");
  return in_colours_of(frames, sprite).and_then([&](AvPtr<AVFrame> converted) {
    const std::string still = fmt::format("video_size={}x{}:pix_fmt={}:time_base=1/25:pixel_aspect=1/1",
                                          converted->width, converted->height, converted->format);
    converted->pts = 0;
    return FilterGraph::create({pixel_format(frames.finfo->format), frames.width, frames.height},
                               {{"overlay", options, still}})
        .and_then([&](FilterGraph graph) {
          // The filter repeats the last picture of a second input that has ended.
          return graph.send_second(std::move(converted))
              .and_then([&] { return graph.send_second(nullptr); })
              .map([&] { return SpriteBlender{sprite, std::move(graph)}; });
        });
  });
}

bool SpriteBlender::draws(const Sprite& sprite) const {
  return pixels_.lock() == sprite.pixels && place_.x == sprite.x && place_.y == sprite.y &&
         place_.opacity == sprite.opacity;
}

Result<> SpriteBlender::draw_on(GstVideoFrame& frame) {
  AvPtr<AVFrame> picture = writable_picture_on(frame);
  // The sprite has the time zero. The filter would copy a frame that has the same time.
  picture->pts = ++frames_;
  return graph_.send(std::move(picture))
      .and_then([&] { return graph_.receive(); })
      .and_then([&](const AvPtr<AVFrame>& drawn) -> Result<> {
        // libavfilter does not promise to work in place.
        if (!drawn || (drawn->data[0] != frame.data[0] &&
                       av_frame_copy(writable_picture_on(frame).get(), drawn.get()) < 0)) {
          return fail(errc::codec_failed, "the overlay filter gave no picture");
        }
        return {};
      });
}

}  // namespace tidepool::codecs
