#include "gst-plugin/codecs/lean/libavcodec_stream.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include <fmt/format.h>
extern "C" {
#include <libavutil/pixdesc.h>
}

#include "gst-plugin/codecs/lean/picture_decoder.h"
#include "gst-plugin/support/ffmpeg_versions.h"

namespace tidepool::codecs {
namespace {

using Coded = LibavcodecStream::Coded;

std::string text_of(const GstStructure* caps, const char* field) {
  const char* text = gst_structure_get_string(caps, field);
  return text == nullptr ? "" : text;
}

const char* decoder_for(const GstStructure* caps) {
  const std::string_view type = gst_structure_get_name(caps);
  if (type == "video/mpeg") {
    gint version = 0;
    gst_structure_get_int(caps, "mpegversion", &version);
    return version == 4 ? "mpeg4" : "mpeg2video";
  }
  return type == "video/x-h264"   ? "h264"
         : type == "video/x-h265" ? "hevc"
         : type == "video/x-vp9"  ? "vp9"
                                  : "vp8";
}

Result<const AVCodec*> find_decoder(const GstStructure* caps) {
  if (!is_copied(caps)) {
    if (const AVCodec* codec = avcodec_find_decoder_by_name(decoder_for(caps))) {
      return codec;
    }
    return fail(errc::engine_unavailable, fmt::format("libavcodec was built without {}", decoder_for(caps)));
  }
  const std::string name = text_of(caps, "codec");
  const AVCodecDescriptor* known = avcodec_descriptor_get_by_name(name.c_str());
  const AVCodec* codec = known == nullptr ? nullptr : avcodec_find_decoder(known->id);
  // Only libvpx decodes the alpha channel of VP8 and VP9, which is coded as a second stream.
  if (gboolean alpha = FALSE;
      gst_structure_get_boolean(caps, "codec-alpha", &alpha) != FALSE && alpha != FALSE) {
    codec = avcodec_find_decoder_by_name(name == "vp8" ? "libvpx" : "libvpx-vp9");
  }
  if (codec == nullptr || codec->type != AVMEDIA_TYPE_VIDEO) {
    return fail(Error{"input_unsupported", fmt::format("libavcodec has no video decoder for '{}'", name)});
  }
  return codec;
}

AVFieldOrder field_order_of(const GstStructure* caps) {
  if (text_of(caps, "interlace-mode") != "interleaved") {
    return AV_FIELD_UNKNOWN;
  }
  return text_of(caps, "field-order") == "bottom-field-first" ? AV_FIELD_BB : AV_FIELD_TT;
}

/// Returns the caps' palette at the AVPALETTE_SIZE that decoders require, or nothing.
std::vector<guint8> palette_of(const GstStructure* caps) {
  const GValue* value = gst_structure_get_value(caps, "palette");
  if (value == nullptr || !GST_VALUE_HOLDS_BUFFER(value)) {
    return {};
  }
  std::vector<guint8> palette(AVPALETTE_SIZE);
  gst_buffer_extract(gst_value_get_buffer(value), 0, palette.data(), palette.size());
  return palette;
}

void add_side_data(AVPacket& packet, AVPacketSideDataType type, Coded bytes) {
  std::uint8_t* side = av_packet_new_side_data(&packet, type, bytes.size());
  std::ranges::copy(bytes, side != nullptr ? side : throw std::bad_alloc{});
}

}  // namespace

bool is_copied(const GstStructure* caps) {
  return gst_structure_has_name(caps, "video/x-libavcodec") != FALSE;
}

AvPtr<AVPacket> packet_of(Coded coded) {
  auto packet = allocated(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(coded.size())) < 0) {
    throw std::bad_alloc{};
  }
  std::ranges::copy(coded, packet->data);
  return packet;
}

Result<LibavcodecStream> LibavcodecStream::read(const GstStructure* caps, Coded record) {
  return find_decoder(caps).map([&](const AVCodec* codec) {
    LibavcodecStream stream;
    stream.codec_ = codec;
    stream.copied_ = codecs::is_copied(caps);
    stream.configure(caps, record);
    stream.record_is_new_ = false;
    return stream;
  });
}

void LibavcodecStream::configure(const GstStructure* caps, Coded record) {
  record_is_new_ = !record.empty() && (record_is_new_ || !std::ranges::equal(record, record_));
  record_.assign(record.begin(), record.end());
  // The MPEG-4 decoder uses the tag to choose workarounds for encoder bugs, and the stream's header may omit
  // the size.
  if (copied_ || codec_->id == AV_CODEC_ID_MPEG4) {
    gst_structure_get_uint(caps, "codec-tag", &tag_);
    gst_structure_get_int(caps, "width", &width_);
    gst_structure_get_int(caps, "height", &height_);
  }
  baseline_ = text_of(caps, "profile").ends_with("baseline");
  if (copied_) {
    gst_structure_get_int(caps, "bits-per-sample", &bits_per_sample_);
    format_ = av_get_pix_fmt(text_of(caps, "pixel-format").c_str());
    field_order_ = field_order_of(caps);
    std::vector<guint8> palette = palette_of(caps);
    palette_is_new_ = !palette.empty() && (palette_is_new_ || palette != palette_);
    palette_ = std::move(palette);
  }
}

AvPtr<AVCodecContext> LibavcodecStream::new_context() const {
  auto context = quiet_context(codec_);
  context->max_pixels = std::int64_t{max_dimension} * max_dimension;
  context->width = width_;
  context->height = height_;
  context->codec_tag = tag_;
  context->bits_per_coded_sample = bits_per_sample_;
  context->pix_fmt = format_;
  context->field_order = field_order_;
  // If an H.264 stream does not signal its reorder depth, libavcodec learns it by dropping frames that arrive
  // too late. Strict compliance makes it delay as many frames as the stream's level allows instead.
  if (codec_->id == AV_CODEC_ID_H264 && !baseline_) {
    context->strict_std_compliance = FF_COMPLIANCE_STRICT;
  }
  if (!record_.empty()) {
    context->extradata =
        static_cast<std::uint8_t*>(av_mallocz(record_.size() + AV_INPUT_BUFFER_PADDING_SIZE));
    if (context->extradata == nullptr) {
      throw std::bad_alloc{};
    }
    std::ranges::copy(record_, context->extradata);
    context->extradata_size = static_cast<int>(record_.size());
  }
  return context;
}

AvPtr<AVPacket> LibavcodecStream::next_packet(Coded coded, Coded alpha) {
  const bool brings_record = std::exchange(record_is_new_, false);
  // These two decoders ignore new extradata, so a new record is prepended to the packet as in-band headers.
  const bool in_band = codec_->id == AV_CODEC_ID_MPEG4 || codec_->id == AV_CODEC_ID_MPEG2VIDEO;
  if (brings_record && in_band && std::ranges::search(coded, record_).empty()) {
    std::vector<guint8> joined = record_;
    joined.insert(joined.end(), coded.begin(), coded.end());
    return packet_of(joined);
  }
  auto packet = packet_of(coded);
  if (brings_record) {
    add_side_data(*packet, AV_PKT_DATA_NEW_EXTRADATA, record_);
  }
  if (!alpha.empty()) {
    // libavcodec expects the alpha channel as Matroska's BlockAdditional with ID 1.
    std::vector<guint8> addition{0, 0, 0, 0, 0, 0, 0, 1};
    addition.insert(addition.end(), alpha.begin(), alpha.end());
    add_side_data(*packet, AV_PKT_DATA_MATROSKA_BLOCKADDITIONAL, addition);
  }
  if (std::exchange(palette_is_new_, false)) {
    add_side_data(*packet, AV_PKT_DATA_PALETTE, palette_);
  }
  return packet;
}

void LibavcodecStream::add_field_order(AVFrame& picture) const {
  if (!ffmpeg::fields_of(picture).interlaced && field_order_ != AV_FIELD_UNKNOWN) {
    ffmpeg::set_fields(picture, {.interlaced = true, .top_first = field_order_ == AV_FIELD_TT});
  }
}

}  // namespace tidepool::codecs
