#include "service/pipeline/tracks/video_output.h"

#include "gst-plugin/support/messages.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/heap.h"
#include "service/pipeline/libav/captions.h"
#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {
namespace {

Packet packet_of(GstBuffer* frame, AVCodecID codec, const GstSegment& segment) {
  Packet packet = allocated(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(gst_buffer_get_size(frame))) < 0) {
    throw std::bad_alloc{};
  }
  gst_buffer_extract(frame, 0, packet->data, packet->size);
  if (const std::string captions = has_nal_units(codec) ? caption_data_of(frame) : "";
      !captions.empty() && caption_data_in(bytes_of(*packet)).empty()) {
    packet = new_packet(with_caption_data(bytes_of(*packet), codec, captions));
  }
  // Encoders add the same offset to their segment and their timestamps, so this removes it.
  const auto placed = [&](GstClockTime time) {
    return from_graph_time(time - segment.start + segment.base).count();
  };
  packet->pts = placed(frame->pts);
  packet->dts = placed(GST_BUFFER_DTS_OR_PTS(frame));
  packet->duration = GST_BUFFER_DURATION_IS_VALID(frame) ? static_cast<std::int64_t>(frame->duration) : 0;
  packet->flags = GST_BUFFER_FLAG_IS_SET(frame, GST_BUFFER_FLAG_DELTA_UNIT) ? 0 : AV_PKT_FLAG_KEY;
  return packet;
}

}  // namespace

std::string caption_data_of(GstBuffer* frame) {
  std::string data;
  gpointer place = nullptr;
  while (const GstMeta* meta =
             gst_buffer_iterate_meta_filtered(frame, &place, GST_VIDEO_CAPTION_META_API_TYPE)) {
    const auto& captions = *reinterpret_cast<const GstVideoCaptionMeta*>(meta);
    if (captions.caption_type == GST_VIDEO_CAPTION_TYPE_CEA708_RAW) {
      data.append(reinterpret_cast<const char*>(captions.data), captions.size);
    }
  }
  return data;
}

void write_video(GstElement* encoder, AVCodecID codec, OutputWriter::Port port) {
  add_probe(encoder, "src", GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
            [encoder, codec, port, is_first = true](GstPad* pad, GstPadProbeInfo& info) mutable {
              Result<> written;
              if ((info.type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
                // The encoder's lookahead is now full and the job is near its peak, but the packets that the
                // demuxer read ahead when it opened the input are gone.
                if (std::exchange(is_first, false)) {
                  release_free_heap();
                }
                written = port.write(packet_of(GST_PAD_PROBE_INFO_BUFFER(&info), codec, segment_of(pad)),
                                     gst::adopt(gst_pad_get_current_caps(pad)).get());
              } else if (GST_EVENT_TYPE(info.data) == GST_EVENT_EOS) {
                written = port.end();
              }
              if (!written) {
                gst::post_error(encoder, written.error());
              }
              return GST_PAD_PROBE_OK;
            });
}

}  // namespace tidepool::pipeline
