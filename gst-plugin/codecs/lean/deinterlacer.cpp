#include "gst-plugin/codecs/lean/deinterlacer.h"

extern "C" {
#include <libavutil/imgutils.h>
}

#include "gst-plugin/support/ffmpeg_versions.h"

namespace tidepool::codecs {
namespace {

/// bwdif's SIMD code reads each row in blocks of this many samples.
constexpr int block = 8;

bool has_whole_blocks(const GstVideoFrame& frame) {
  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS(&frame); ++component) {
    if (GST_VIDEO_FRAME_COMP_STRIDE(&frame, component) <
        GST_ROUND_UP_N(GST_VIDEO_FRAME_COMP_WIDTH(&frame, component), block) *
            GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, component)) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool Deinterlacer::supports(const GstVideoInfo& format) {
  constexpr int min_columns = 3;
  constexpr int min_rows = 4;
  const guint smallest = GST_VIDEO_INFO_N_COMPONENTS(&format) - 1;
  return GST_VIDEO_INFO_COMP_WIDTH(&format, smallest) >= min_columns &&
         GST_VIDEO_INFO_COMP_HEIGHT(&format, smallest) >= min_rows;
}

Result<Deinterlacer> Deinterlacer::create(const GstVideoInfo& format) {
  return FilterGraph::create({pixel_format(GST_VIDEO_INFO_FORMAT(&format)), format.width, format.height},
                             {{"bwdif", "mode=send_frame:parity=auto:deint=interlaced"}})
      .map([&](FilterGraph graph) { return Deinterlacer{format, std::move(graph)}; });
}

Result<AvPtr<AVFrame>> Deinterlacer::picture_of(GstBuffer* frame) {
  auto mapped = gst::MappedVideoFrame::map(format_, frame, GST_MAP_READ);
  if (!mapped) {
    return fail(errc::codec_failed, "a frame cannot be read");
  }
  // Read the flags from the mapping, which combines the caps' interlace mode with the buffer's flags.
  const GstVideoFrame& pixels = mapped->get();
  auto picture = picture_on(std::move(mapped));
  ffmpeg::set_fields(*picture, {GST_VIDEO_FRAME_IS_INTERLACED(&pixels), GST_VIDEO_FRAME_IS_TFF(&pixels)});
  picture->pts = frames_++;
  if (const int status = has_whole_blocks(pixels) ? 0 : av_frame_make_writable(picture.get()); status < 0) {
    return fail(av_error(status, "a frame cannot be copied"));
  }
  return picture;
}

Result<gst::Owned<GstBuffer>> Deinterlacer::advance(gst::Owned<GstBuffer> frame) {
  ready_.reset();
  auto filtered = (frame ? picture_of(frame.get()) : nullptr)
                      .and_then([&](AvPtr<AVFrame> picture) { return graph_.send(std::move(picture)); })
                      .and_then([&] { return graph_.receive(); });
  if (!filtered) {
    return fail(std::move(filtered.error()));
  }
  ready_ = std::move(*filtered);
  if (waiting_ && !ready_) {
    return fail(errc::frames_lost, "bwdif lost a frame");
  }
  return std::exchange(waiting_, std::move(frame));
}

void Deinterlacer::write(GstVideoFrame& to) {
  const auto picture = std::move(ready_);
  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS(&to); ++component) {
    const guint plane = GST_VIDEO_FRAME_COMP_PLANE(&to, component);
    av_image_copy_plane(
        static_cast<std::uint8_t*>(to.data[plane]), GST_VIDEO_FRAME_PLANE_STRIDE(&to, plane),
        picture->data[plane], picture->linesize[plane],
        GST_VIDEO_FRAME_COMP_WIDTH(&to, component) * GST_VIDEO_FRAME_COMP_PSTRIDE(&to, component),
        GST_VIDEO_FRAME_COMP_HEIGHT(&to, component));
  }
}

}  // namespace tidepool::codecs
