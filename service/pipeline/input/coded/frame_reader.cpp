#include "service/pipeline/input/coded/frame_reader.h"

#include <algorithm>

#include "service/pipeline/byte_order.h"
#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {
namespace {

using namespace std::string_view_literals;

bool is_mpeg_video(AVCodecID codec) {
  return codec == AV_CODEC_ID_MPEG1VIDEO || codec == AV_CODEC_ID_MPEG2VIDEO || codec == AV_CODEC_ID_MPEG4;
}

/// Whether the sizes of an AV1 temporal unit's OBUs add up to the packet.
bool is_chain_of_obus(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto header = static_cast<unsigned char>(bytes.front());
    if ((header & 0x80U) != 0 || (header & 0x78U) == 0) {
      return false;
    }
    if (const bool has_size = (header & 2U) != 0; !has_size) {
      return true;
    }
    std::size_t next = (header & 4U) != 0 ? 2 : 1;
    std::uint64_t size = 0;
    bool continues = true;
    for (unsigned shift = 0; continues && shift < 56 && next < bytes.size(); shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes[next++]);
      size |= std::uint64_t{byte & 0x7fU} << shift;
      continues = (byte & 0x80U) != 0;
    }
    if (continues || size > bytes.size() - next) {
      return false;
    }
    bytes.remove_prefix(next + size);
    // Zeros may pad the last OBU.
    bytes.remove_prefix(bytes.find_first_not_of('\0') == std::string_view::npos ? bytes.size() : 0);
  }
  return true;
}

/// Checks the signature that each frame of the codec begins with, if it has one.
bool has_frame_signature(AVCodecID codec, std::string_view bytes) {
  switch (codec) {
    case AV_CODEC_ID_AV1:
      return is_chain_of_obus(bytes);
    case AV_CODEC_ID_VP8:
      // The frame tag gives the size of the first partition, and a keyframe's has a start code after it.
      return bytes.size() >= 3 && little_endian(bytes.substr(0, 3)) >> 5U <= bytes.size() &&
             ((bytes[0] & 1) != 0 || bytes.substr(3).starts_with("\x9d\x01\x2a"));
    case AV_CODEC_ID_PRORES:
      return bytes.size() > 8 && bytes.substr(4).starts_with("icpf");
    case AV_CODEC_ID_MJPEG:
      return bytes.substr(0, 1024).find("\xff\xd8") != std::string_view::npos;
    default:
      return true;
  }
}

}  // namespace

bool may_reorder(AVCodecID codec) {
  return has_nal_units(codec) || is_mpeg_video(codec) || codec == AV_CODEC_ID_VC1;
}

CodedFrameReader::CodedFrameReader(const AVCodecParameters& codec, CopyPackaging packaging, bool finds_order)
    : codec_(codec.codec_id), packaging_(packaging) {
  if (has_nal_units(codec_)) {
    nal_.emplace(codec, packaging);
  } else if (is_mpeg_video(codec_) && extradata_of(codec).starts_with(nal_start_code)) {
    mpeg_header_ = extradata_of(codec);
  }
  if (codec_ == AV_CODEC_ID_VP9 || codec_ == AV_CODEC_ID_MPEG4) {
    filter_ = open_filter(codec_ == AV_CODEC_ID_VP9 ? "vp9_superframe" : "mpeg4_unpack_bframes", codec_);
  }
  if (!finds_order || !may_reorder(codec_)) {
    return;
  }
  parser_.reset(av_parser_init(codec_));
  parsed_ = allocated(avcodec_alloc_context3(nullptr));
  if (!parser_ || avcodec_parameters_to_context(parsed_.get(), &codec) < 0) {
    throw std::bad_alloc{};
  }
  parser_->flags |= PARSER_FLAG_COMPLETE_FRAMES;
  // The parser is given the repackaged packets. In Annex B each keyframe has its own parameter sets.
  if (nal_ && nal_->writes_annex_b()) {
    av_freep(static_cast<void*>(&parsed_->extradata));
    parsed_->extradata_size = 0;
  }
}

void CodedFrameReader::take_mpeg(Packet& packet, CodedFrame& frame) {
  // Xvid writes a single byte for each frame that it delays or drops.
  constexpr int smallest_picture = 5;
  // The headers precede the picture, and with their quantiser matrices they are still shorter than this.
  constexpr std::size_t header_bytes = 1024;
  const bool is_mpeg4 = codec_ == AV_CODEC_ID_MPEG4;
  if (const std::string_view header = side_data_of(*packet, AV_PKT_DATA_NEW_EXTRADATA); !header.empty()) {
    mpeg_header_changed_ = mpeg_header_changed_ || header != mpeg_header_;
    mpeg_header_ = header;
  }
  if (packet->size < smallest_picture) {
    frame.payload = CodedFrame::Payload::none;
    return;
  }
  if ((filter_ && !apply_filter(*filter_, *packet)) ||
      bytes_of(*packet).find(is_mpeg4 ? "\0\0\1\xb6"sv : "\0\0\1\0"sv) == std::string_view::npos) {
    frame.payload = CodedFrame::Payload::damaged;
    return;
  }
  if (!frame.keyframe) {
    return;
  }
  const std::string_view head = bytes_of(*packet).substr(0, header_bytes);
  const std::size_t group = head.find(is_mpeg4 ? "\0\0\1\xb3"sv : "\0\0\1\xb8"sv);
  const std::uint64_t closed_flag = is_mpeg4 ? 0x2000 : 0x40;
  frame.opens_gop =
      group == std::string_view::npos || (big_endian(head.substr(group + 4, 4)) & closed_flag) == 0;
  const bool has_header = head.find(is_mpeg4 ? "\0\0\1\x20"sv : "\0\0\1\xb3"sv) != std::string_view::npos;
  if (!has_header && (packaging_.self_contained || mpeg_header_changed_)) {
    packet = with_bytes(*packet, mpeg_header_ + std::string{bytes_of(*packet)});
  }
}

/// The muxers would join a hidden frame to the next one themselves, and then have fewer than were counted.
void CodedFrameReader::take_vp9(Packet& packet, CodedFrame& frame) {
  constexpr unsigned frame_marker = 2;
  const AvLog log;
  int status = AVERROR_INVALIDDATA;
  if (packet->data[0] >> 6U == frame_marker) {
    status = av_bsf_send_packet(filter_.get(), packet.get());
    status = status < 0 ? status : av_bsf_receive_packet(filter_.get(), packet.get());
  }
  if (status < 0) {
    frame.payload = status == AVERROR(EAGAIN) ? CodedFrame::Payload::none : CodedFrame::Payload::damaged;
  }
}

void CodedFrameReader::find_order(const AVPacket& packet, CodedFrame& frame) {
  const AvLog log;
  std::uint8_t* whole = nullptr;
  int size = 0;
  av_parser_parse2(parser_.get(), parsed_.get(), &whole, &size, packet.data, packet.size, AV_NOPTS_VALUE,
                   AV_NOPTS_VALUE, 0);
  if (!nal_) {
    // In the older codecs, B-frames are shown between the two other frames that were stored last.
    constexpr std::int64_t between_anchors = 1 << 16;
    const bool is_b_frame =
        parser_->pict_type == AV_PICTURE_TYPE_B || parser_->pict_type == AV_PICTURE_TYPE_BI;
    order_ = !is_b_frame                     ? ++anchors_ * between_anchors
             : order_ % between_anchors == 0 ? order_ - between_anchors + 1
                                             : order_ + 1;
    return;
  }
  order_ = parser_->output_picture_number;
  const AVPictureStructure parity = parser_->picture_structure;
  frame.field = codec_ == AV_CODEC_ID_H264 &&
                (parity == AV_PICTURE_STRUCTURE_TOP_FIELD || parity == AV_PICTURE_STRUCTURE_BOTTOM_FIELD);
  frame.second_field = frame.field && !frame.resets_order && open_field_ != AV_PICTURE_STRUCTURE_UNKNOWN &&
                       open_field_ != parity;
  open_field_ = frame.field && !frame.second_field ? parity : AV_PICTURE_STRUCTURE_UNKNOWN;
}

CodedFrame CodedFrameReader::take(Packet& packet) {
  const auto has_flag = [&](int flag) { return (packet->flags & flag) != 0; };
  CodedFrame frame{.shown = time_of(packet->pts),
                   .decoded = time_of(packet->dts),
                   .length = Time{packet->duration},
                   .keyframe = has_flag(AV_PKT_FLAG_KEY),
                   .opens_gop = !nal_,
                   .hidden = has_flag(AV_PKT_FLAG_DISCARD),
                   .discontinuous = has_flag(discontinuity_flag),
                   .incomplete = has_flag(AV_PKT_FLAG_CORRUPT)};
  if (packet->size == 0) {
    frame.payload = CodedFrame::Payload::none;
  } else if (nal_) {
    nal_->take(packet, frame);
  } else if (is_mpeg_video(codec_)) {
    take_mpeg(packet, frame);
  } else if (codec_ == AV_CODEC_ID_VP9) {
    take_vp9(packet, frame);
  } else if (!has_frame_signature(codec_, bytes_of(*packet))) {
    frame.payload = CodedFrame::Payload::damaged;
  }
  if (frame.payload == CodedFrame::Payload::picture) {
    // The MP4 muxer would replace the extradata of the whole track.
    av_packet_shrink_side_data(packet.get(), AV_PKT_DATA_NEW_EXTRADATA, 0);
    frame.invisible = codec_ == AV_CODEC_ID_VP8 && (packet->data[0] & 0x10U) == 0;
    if (parser_) {
      find_order(*packet, frame);
    } else {
      ++order_;
    }
  }
  frame.order = order_;
  return frame;
}

}  // namespace tidepool::pipeline
