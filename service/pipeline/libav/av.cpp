#include "service/pipeline/libav/av.h"

#include <algorithm>

extern "C" {
#include <libavutil/opt.h>
}

#include "service/pipeline/plan/picture.h"

namespace tidepool::pipeline {

void LibavDeleter::operator()(AVCodecContext* context) const {
  const AvLog log;
  avcodec_free_context(&context);
}

void LibavDeleter::operator()(AVFormatContext* context) const {
  const AvLog log;
  if (context->iformat != nullptr) {
    avformat_close_input(&context);
  } else {
    avformat_free_context(context);
  }
}

void LibavDeleter::operator()(AVIOContext* stream) const {
  av_free(stream->buffer);
  avio_context_free(&stream);
}

std::optional<Time> time_of(std::int64_t ticks, AVRational base) {
  constexpr std::int64_t largest = std::int64_t{1} << 61;
  const std::int64_t time = ticks == AV_NOPTS_VALUE ? ticks : av_rescale_q(ticks, base, nanosecond);
  return time > -largest && time < largest ? std::optional{Time{time}} : std::nullopt;
}

std::optional<Time> presentation_time(const AVPacket& packet, AVRational base) {
  return time_of(packet.pts == AV_NOPTS_VALUE ? packet.dts : packet.pts, base);
}

std::optional<Time> decoding_time(const AVPacket& packet, AVRational base) {
  return time_of(packet.dts == AV_NOPTS_VALUE ? packet.pts : packet.dts, base);
}

Packet new_packet(std::string_view bytes) {
  Packet packet = allocated(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(bytes.size())) < 0) {
    throw std::bad_alloc{};
  }
  std::ranges::copy(bytes, packet->data);
  return packet;
}

Packet with_bytes(const AVPacket& model, std::string_view bytes) {
  Packet packet = new_packet(bytes);
  return av_packet_copy_props(packet.get(), &model) == 0 ? std::move(packet) : throw std::bad_alloc{};
}

void add_side_data(AVPacket& packet, AVPacketSideDataType type, std::string_view bytes) {
  std::uint8_t* data = av_packet_new_side_data(&packet, type, bytes.size());
  std::ranges::copy(bytes, data != nullptr ? data : throw std::bad_alloc{});
}

std::string_view side_data_of(const AVPacket& packet, AVPacketSideDataType type) {
  std::size_t size = 0;
  const std::uint8_t* data = av_packet_get_side_data(&packet, type, &size);
  return {reinterpret_cast<const char*>(data), size};
}

std::string_view extradata_of(const AVCodecParameters& codec) {
  return {reinterpret_cast<const char*>(codec.extradata), static_cast<std::size_t>(codec.extradata_size)};
}

AvOwned<AVCodecParameters> duplicate_of(const AVCodecParameters& codec) {
  auto duplicate = allocated(avcodec_parameters_alloc());
  return avcodec_parameters_copy(duplicate.get(), &codec) >= 0 ? std::move(duplicate)
                                                               : throw std::bad_alloc{};
}

std::string_view bytes_of(const AVPacket& packet) {
  return {reinterpret_cast<const char*>(packet.data), static_cast<std::size_t>(packet.size)};
}

bool is_all_zeros(std::span<const std::uint8_t> bytes) {
  return std::ranges::all_of(bytes, [](std::uint8_t byte) { return byte == 0; });
}

bool is_video(const AVStream& stream) {
  return stream.codecpar->codec_type == AVMEDIA_TYPE_VIDEO &&
         (stream.disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS)) == 0;
}

bool is_audio(const AVStream& stream) { return stream.codecpar->codec_type == AVMEDIA_TYPE_AUDIO; }

bool is_subtitle(const AVStream& stream) { return stream.codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE; }

std::string entry_of(const AVDictionary* entries, const char* name) {
  const AVDictionaryEntry* entry = av_dict_get(entries, name, nullptr, 0);
  return entry == nullptr ? "" : entry->value;
}

AvOwned<AVCodecContext> open_decoder(const AVCodecParameters& codec) {
  const AVCodec* decoder = avcodec_find_decoder(codec.codec_id);
  if (decoder == nullptr) {
    return nullptr;
  }
  auto context = allocated(avcodec_alloc_context3(decoder));
  context->pkt_timebase = nanosecond;
  context->max_pixels = std::int64_t{longest_side} * longest_side;
  return avcodec_parameters_to_context(context.get(), &codec) < 0 ||
                 avcodec_open2(context.get(), decoder, nullptr) < 0
             ? nullptr
             : std::move(context);
}

AvOwned<AVBSFContext> open_filter(const char* name, AVCodecID codec, const AvOptions& options) {
  const AvLog log;
  AVBSFContext* made = nullptr;
  av_bsf_alloc(av_bsf_get_by_name(name), &made);
  auto filter = allocated(made);
  filter->par_in->codec_id = codec;
  for (const auto& [option, value] : options) {
    av_opt_set(made, option.c_str(), value.c_str(), AV_OPT_SEARCH_CHILDREN);
  }
  return av_bsf_init(made) == 0 ? std::move(filter) : nullptr;
}

bool apply_filter(AVBSFContext& filter, AVPacket& packet) {
  const AvLog log;
  return av_bsf_send_packet(&filter, &packet) == 0 && av_bsf_receive_packet(&filter, &packet) == 0;
}

}  // namespace tidepool::pipeline
