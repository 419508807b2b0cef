#include "service/pipeline/tracks/images/image_writer.h"

#include <array>

extern "C" {
#include <libavutil/imgutils.h>
}

#include "gst-plugin/support/messages.h"
#include "gst-plugin/support/video_handles.h"
#include "service/pipeline/backends/image_branch.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/tracks/video_output.h"

namespace tidepool::pipeline {
namespace {

OutputTrack image_track(const Rendition& rendition) {
  const Picture& picture = rendition.picture;
  OutputTrack track;
  track.codec->codec_type = AVMEDIA_TYPE_VIDEO;
  track.codec->codec_id = avcodec_find_encoder_by_name(image_encoder_name(rendition.images->format))->id;
  track.codec->width = static_cast<int>(picture.width);
  track.codec->height = static_cast<int>(picture.height);
  track.frame_rate = {static_cast<int>(picture.frame_rate.numerator),
                      static_cast<int>(picture.frame_rate.denominator)};
  return track;
}

/// The result points into `frame`, which is RGB or YV12.
AvOwned<AVFrame> as_libav_picture(const GstVideoFrame& frame) {
  auto picture = allocated(av_frame_alloc());
  picture->format = GST_VIDEO_INFO_IS_RGB(&frame.info) ? AV_PIX_FMT_RGB24 : AV_PIX_FMT_YUV420P;
  picture->width = frame.info.width;
  picture->height = frame.info.height;
  for (guint plane = 0; plane < GST_VIDEO_FRAME_N_PLANES(&frame); ++plane) {
    picture->data[plane] = static_cast<std::uint8_t*>(GST_VIDEO_FRAME_COMP_DATA(&frame, plane));
    picture->linesize[plane] = GST_VIDEO_FRAME_COMP_STRIDE(&frame, plane);
  }
  return picture;
}

Packet timed_picture(Packet packet, Span time) {
  packet->pts = packet->dts = time.start.count();
  packet->duration = time.length().count();
  return packet;
}

AvOwned<AVFrame> black_sheet(const AVFrame& tile, storyboard::SheetGrid grid) {
  auto sheet = allocated(av_frame_alloc());
  sheet->format = tile.format;
  sheet->width = tile.width * static_cast<int>(grid.columns);
  sheet->height = tile.height * static_cast<int>(grid.rows);
  if (av_frame_get_buffer(sheet.get(), 0) < 0) {
    throw std::bad_alloc{};
  }
  const std::array<std::ptrdiff_t, 4> strides{sheet->linesize[0], sheet->linesize[1], sheet->linesize[2]};
  av_image_fill_black(std::data(sheet->data), strides.data(), AV_PIX_FMT_YUV420P, AVCOL_RANGE_JPEG,
                      sheet->width, sheet->height);
  return sheet;
}

}  // namespace

ImageWriter::ImageWriter(const Rendition& rendition, GstElement* tail, OutputWriter& writer,
                         std::function<Time()> end_of_video)
    : plan_(*rendition.images),
      port_(writer.add(image_track(rendition))),
      end_of_video_(std::move(end_of_video)),
      encoder_(plan_) {
  add_probe(tail, "src", GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [this, tail](GstPad* pad, GstPadProbeInfo& info) {
              Result<> written;
              if ((info.type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
                written = take(pad, GST_PAD_PROBE_INFO_BUFFER(&info));
              } else if (GST_EVENT_TYPE(info.data) == GST_EVENT_EOS) {
                written = finish().and_then([&] { return port_.end(); });
              }
              if (!written) {
                gst::post_error(tail, written.error());
              }
              return GST_PAD_PROBE_OK;
            });
}

Result<> ImageWriter::take(GstPad* pad, GstBuffer* frame) {
  GstVideoInfo format;
  const auto caps = gst::adopt(gst_pad_get_current_caps(pad));
  const auto mapped = caps && gst_video_info_from_caps(&format, caps.get()) != FALSE
                          ? gst::MappedVideoFrame::map(format, frame, GST_MAP_READ)
                          : nullptr;
  if (!mapped) {
    return fail(errc::transcode_failed, "a frame cannot be read");
  }
  const AvOwned<AVFrame> picture = as_libav_picture(mapped->get());
  const Span time{from_graph_time(frame->pts), from_graph_time(frame->pts + frame->duration)};
  if (plan_.kind == ImageKind::storyboard) {
    return add_tile(*picture, time);
  }
  poster_.reset();
  return encoder_.encode(*picture).and_then([&](Packet packet) -> Result<> {
    if (plan_.kind != ImageKind::poster) {
      return port_.write(timed_picture(std::move(packet), time));
    }
    poster_ = timed_picture(std::move(packet), time);
    return {};
  });
}

Result<> ImageWriter::add_tile(const AVFrame& tile, Span time) {
  return (sheet_ ? write_tile(time.start, tiles_ == plan_.grid.tiles()) : Result<>{}).map([&] {
    if (!sheet_) {
      sheet_ = black_sheet(tile, plan_.grid);
      tiles_ = 0;
    }
    for (int plane = 0; plane < 3; ++plane) {
      const int width = plane == 0 ? tile.width : tile.width / 2;
      const int height = plane == 0 ? tile.height : tile.height / 2;
      const std::ptrdiff_t left = std::ptrdiff_t{tiles_ % plan_.grid.columns} * width;
      const std::ptrdiff_t top = std::ptrdiff_t{tiles_ / plan_.grid.columns} * height;
      av_image_copy_plane(sheet_->data[plane] + top * sheet_->linesize[plane] + left, sheet_->linesize[plane],
                          tile.data[plane], tile.linesize[plane], width, height);
    }
    ++tiles_;
    tile_start_ = time.start;
  });
}

Result<> ImageWriter::write_tile(Time end, bool ends_sheet) {
  return (ends_sheet ? encoder_.encode(*std::exchange(sheet_, nullptr)) : allocated(av_packet_alloc()))
      .and_then(
          [&](Packet packet) { return port_.write(timed_picture(std::move(packet), {tile_start_, end})); });
}

Result<> ImageWriter::finish() {
  if (sheet_) {
    return write_tile(end_of_video_(), true);
  }
  return poster_ ? port_.write(std::move(poster_)) : Result<>{};
}

}  // namespace tidepool::pipeline
