#include "service/pipeline/input/video_caps.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <gst/video/video.h>
extern "C" {
#include <libavutil/mastering_display_metadata.h>
#include <libavutil/pixdesc.h>
}

#include "gst-plugin/support/ffmpeg_versions.h"
#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {
namespace {

struct KnownCodec {
  AVCodecID id;
  std::string_view name;
  const char* caps;
  const char* parser = nullptr;
};

constexpr std::array known_codecs{
    KnownCodec{AV_CODEC_ID_H264, "h264", "video/x-h264,stream-format=byte-stream,alignment=au", "h264parse"},
    KnownCodec{AV_CODEC_ID_HEVC, "hevc", "video/x-h265,stream-format=byte-stream,alignment=au", "h265parse"},
    KnownCodec{AV_CODEC_ID_AV1, "av1", "video/x-av1,stream-format=obu-stream,alignment=tu", "av1parse"},
    KnownCodec{AV_CODEC_ID_VP9, "vp9", "video/x-vp9", "vp9parse"},
    KnownCodec{AV_CODEC_ID_VP8, "vp8", "video/x-vp8"},
    KnownCodec{AV_CODEC_ID_MPEG1VIDEO, "mpeg1", "video/mpeg,mpegversion=1,systemstream=false,parsed=true"},
    KnownCodec{AV_CODEC_ID_MPEG2VIDEO, "mpeg2", "video/mpeg,mpegversion=2,systemstream=false,parsed=true"},
    KnownCodec{AV_CODEC_ID_MPEG4, "mpeg4", "video/mpeg,mpegversion=4,systemstream=false,parsed=true"},
};

void add_hdr_metadata(const AVStream& stream, GstCaps* caps) {
  const auto* display =
      ffmpeg::side_data_as<AVMasteringDisplayMetadata>(stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA);
  if (display != nullptr && display->has_primaries != 0 && display->has_luminance != 0) {
    const auto in_units = [](AVRational value, double unit) {
      return static_cast<guint32>(std::lround(av_q2d(value) * unit));
    };
    const auto point = [&](const auto& at) {
      return GstVideoMasteringDisplayInfoCoordinates{static_cast<guint16>(in_units(at[0], 50'000)),
                                                     static_cast<guint16>(in_units(at[1], 50'000))};
    };
    const GstVideoMasteringDisplayInfo info{
        {point(display->display_primaries[0]), point(display->display_primaries[1]),
         point(display->display_primaries[2])},
        point(display->white_point),
        in_units(display->max_luminance, 10'000),
        in_units(display->min_luminance, 10'000)};
    gst_video_mastering_display_info_add_to_caps(&info, caps);
  }
  if (const auto* light =
          ffmpeg::side_data_as<AVContentLightMetadata>(stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL)) {
    const GstVideoContentLightLevel level{static_cast<guint16>(light->MaxCLL),
                                          static_cast<guint16>(light->MaxFALL)};
    gst_video_content_light_level_add_to_caps(&level, caps);
  }
}

/// Adds the fields that no parser will supply for this codec.
void add_description(const AVCodecParameters& codec, GstCaps* caps) {
  if (codec.width > 0 && codec.height > 0) {
    gst_caps_set_simple(caps, "width", G_TYPE_INT, codec.width, "height", G_TYPE_INT, codec.height, nullptr);
  }
  gst_caps_set_simple(caps, "codec-tag", G_TYPE_UINT, codec.codec_tag, nullptr);
  set_caps_buffer(caps, "codec_data", extradata_of(codec));
}

}  // namespace

std::string video_codec_name(AVCodecID codec) {
  const auto* known = std::ranges::find(known_codecs, codec, &KnownCodec::id);
  return std::string{known == known_codecs.end() ? avcodec_get_name(codec) : known->name};
}

const char* parser_for(const std::string& codec) {
  const auto* known = std::ranges::find(known_codecs, codec, &KnownCodec::name);
  return known == known_codecs.end() ? nullptr : known->parser;
}

std::string parsed_caps(const std::string& codec) {
  // For other codecs, the decoder's own caps choose the alignment.
  return codec == "h264" || codec == "hevc" ? muxed_caps(codec) : "ANY";
}

std::string muxed_caps(const std::string& codec) {
  return std::ranges::find(known_codecs, codec, &KnownCodec::name)->caps;
}

gst::Owned<GstCaps> stored_caps(const AVStream& stream) {
  const AVCodecParameters& codec = *stream.codecpar;
  const auto* known = std::ranges::find(known_codecs, codec.codec_id, &KnownCodec::id);
  if (known == known_codecs.end()) {
    return nullptr;
  }
  auto caps = gst::adopt(gst_caps_from_string(known->caps));
  if (nal_length_size(codec) > 0) {
    gst_caps_set_simple(caps.get(), "stream-format", G_TYPE_STRING,
                        codec.codec_id == AV_CODEC_ID_H264 ? "avc" : "hev1", nullptr);
    set_caps_buffer(caps.get(), "codec_data", extradata_of(codec));
  }
  if (known->parser == nullptr) {
    add_description(codec, caps.get());
  }
  if (codec.codec_id == AV_CODEC_ID_MPEG2VIDEO) {
    gst_caps_set_simple(caps.get(), "profile", G_TYPE_STRING,
                        codec.profile >= AV_PROFILE_MPEG2_MAIN ? "main" : "high", nullptr);
  }
  add_hdr_metadata(stream, caps.get());
  return caps;
}

gst::Owned<GstCaps> copying_caps(const AVStream& stream, const AVPacket& first) {
  const AVCodecParameters& codec = *stream.codecpar;
  auto caps = gst::adopt(gst_caps_new_simple("video/x-libavcodec", "codec", G_TYPE_STRING,
                                             avcodec_get_name(codec.codec_id), "bits-per-sample", G_TYPE_INT,
                                             codec.bits_per_coded_sample, nullptr));
  add_description(codec, caps.get());
  add_hdr_metadata(stream, caps.get());
  if (const char* format = av_get_pix_fmt_name(static_cast<AVPixelFormat>(codec.format))) {
    gst_caps_set_simple(caps.get(), "pixel-format", G_TYPE_STRING, format, nullptr);
  }
  if (codec.field_order > AV_FIELD_PROGRESSIVE) {
    // FFmpeg reads and writes `AV_FIELD_TB` as top field first, although its documentation says otherwise.
    const bool top = codec.field_order == AV_FIELD_TT || codec.field_order == AV_FIELD_TB;
    gst_caps_set_simple(caps.get(), "interlace-mode", G_TYPE_STRING, "interleaved", "field-order",
                        G_TYPE_STRING, top ? "top-field-first" : "bottom-field-first", nullptr);
  }
  set_caps_buffer(caps.get(), "palette", side_data_of(first, AV_PKT_DATA_PALETTE));
  return caps;
}

std::string text_in_caps(const std::string& caps_text, const char* field) {
  const auto caps = gst::adopt(gst_caps_from_string(caps_text.c_str()));
  const char* text = caps && gst_caps_get_size(caps.get()) > 0
                         ? gst_structure_get_string(gst_caps_get_structure(caps.get(), 0), field)
                         : nullptr;
  return text == nullptr ? "" : text;
}

std::string container_colorimetry(const AVCodecParameters& codec) {
  const GstVideoColorimetry colour{codec.color_range == AVCOL_RANGE_JPEG   ? GST_VIDEO_COLOR_RANGE_0_255
                                   : codec.color_range == AVCOL_RANGE_MPEG ? GST_VIDEO_COLOR_RANGE_16_235
                                                                           : GST_VIDEO_COLOR_RANGE_UNKNOWN,
                                   gst_video_color_matrix_from_iso(codec.color_space),
                                   gst_video_transfer_function_from_iso(codec.color_trc),
                                   gst_video_color_primaries_from_iso(codec.color_primaries)};
  return gst::take_string(gst_video_colorimetry_to_string(&colour));
}

void set_caps_buffer(GstCaps* caps, const char* field, std::string_view extradata) {
  if (!extradata.empty()) {
    gst_caps_set_simple(caps, field, GST_TYPE_BUFFER,
                        gst::adopt(gst_buffer_new_memdup(extradata.data(), extradata.size())).get(), nullptr);
  }
}

gst::Owned<GstBuffer> buffer_of(const AVPacket& packet) {
  AVPacket* shared = allocated(av_packet_clone(&packet)).release();
  auto buffer = gst::adopt(gst_buffer_new_wrapped_full(
      GST_MEMORY_FLAG_READONLY, shared->data, shared->size, 0, shared->size, shared,
      [](gpointer owned) { LibavDeleter{}(static_cast<AVPacket*>(owned)); }));
  if ((packet.flags & AV_PKT_FLAG_KEY) == 0) {
    GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DELTA_UNIT);
  }
  return buffer;
}

gst::Owned<GstBuffer> first_buffer_of(const AVPacket& packet, const AVStream& stream, const GstCaps* caps) {
  auto buffer = buffer_of(packet);
  const AVCodecParameters& codec = *stream.codecpar;
  const char* packaging = gst_structure_get_string(gst_caps_get_structure(caps, 0), "stream-format");
  // Parameter sets go only before a keyframe. Elsewhere they would let the decoder output pictures that lack
  // their references.
  if (g_strcmp0(packaging, "byte-stream") == 0 && codec.extradata_size > 0 &&
      (packet.flags & AV_PKT_FLAG_KEY) != 0) {
    const auto header = gst::adopt(gst_buffer_new_memdup(codec.extradata, codec.extradata_size));
    gst_buffer_prepend_memory(buffer.get(), gst_buffer_get_memory(header.get(), 0));
  }
  return buffer;
}

void begin_stream(GstPad* input, GstCaps* caps) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  // If the element rejects these events, the first buffer fails, so their results are not checked.
  gst_pad_send_event(input, gst_event_new_stream_start("video"));
  gst_pad_send_event(input, gst_event_new_caps(caps));
  gst_pad_send_event(input, gst_event_new_segment(&segment));
}

}  // namespace tidepool::pipeline
