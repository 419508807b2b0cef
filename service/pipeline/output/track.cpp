#include "service/pipeline/output/track.h"

#include <algorithm>

#include <gst/tag/tag.h>
extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/mastering_display_metadata.h>
}

#include "gst-plugin/support/ffmpeg_versions.h"

namespace tidepool::pipeline {
namespace {

/// Copies a frame's parameter sets to where the muxers look for them. VP9 has none.
void extract_headers(const AVPacket& frame, AVCodecParameters& codec) {
  const auto filter = open_filter("extract_extradata", codec.codec_id);
  const auto packet = allocated(av_packet_clone(&frame));
  if (!filter || !apply_filter(*filter, *packet)) {
    return;
  }
  std::size_t size = 0;
  const std::uint8_t* headers = av_packet_get_side_data(packet.get(), AV_PKT_DATA_NEW_EXTRADATA, &size);
  if (headers != nullptr) {
    codec.extradata = static_cast<std::uint8_t*>(av_memdup(headers, size + AV_INPUT_BUFFER_PADDING_SIZE));
    codec.extradata_size = codec.extradata == nullptr ? 0 : static_cast<int>(size);
  }
}

void add_side_data(AVStream& stream, AVPacketSideDataType type, std::string_view bytes) {
  if (!bytes.empty()) {
    std::uint8_t* data = ffmpeg::new_side_data(stream, type, bytes.size());
    std::ranges::copy(bytes, data != nullptr ? data : throw std::bad_alloc{});
  }
}

template <class T>
void add_metadata(AVStream& stream, AVPacketSideDataType type, const T& value) {
  add_side_data(stream, type, {reinterpret_cast<const char*>(&value), sizeof value});
}

AVMasteringDisplayMetadata in_libav_terms(const GstVideoMasteringDisplayInfo& info) {
  AVMasteringDisplayMetadata display{.has_primaries = 1, .has_luminance = 1};
  const auto set_point = [](auto& point, const GstVideoMasteringDisplayInfoCoordinates& at) {
    point[0] = {at.x, 50'000};
    point[1] = {at.y, 50'000};
  };
  for (std::size_t colour = 0; colour < 3; ++colour) {
    set_point(display.display_primaries[colour], info.display_primaries[colour]);
  }
  set_point(display.white_point, info.white_point);
  display.min_luminance = {static_cast<int>(info.min_display_mastering_luminance), 10'000};
  display.max_luminance = {static_cast<int>(info.max_display_mastering_luminance), 10'000};
  return display;
}

/// 90 kHz, or a nearby rate for NTSC frame rates whose frames are not a whole number of 90 kHz ticks.
AVRational time_base_for(AVRational frame_rate) {
  constexpr int usual = 90'000;
  const bool fractional = frame_rate.den == 1001 && usual % frame_rate.num != 0;
  return {1, fractional ? frame_rate.num * std::max(usual / frame_rate.num, 1) : usual};
}

/// Containers want the three letters of ISO 639-2.
std::string long_code(const std::string& language) {
  const std::string first = language.substr(0, language.find('-'));
  const char* code = first.size() == 2 ? gst_tag_get_language_code_iso_639_2T(first.c_str()) : nullptr;
  return code == nullptr ? language : code;
}

}  // namespace

OutputTrack OutputTrack::after(const AVStream& source) {
  constexpr int kept = AV_DISPOSITION_DEFAULT | AV_DISPOSITION_DUB | AV_DISPOSITION_ORIGINAL |
                       AV_DISPOSITION_COMMENT | AV_DISPOSITION_FORCED | AV_DISPOSITION_HEARING_IMPAIRED |
                       AV_DISPOSITION_VISUAL_IMPAIRED | AV_DISPOSITION_CAPTIONS | AV_DISPOSITION_DESCRIPTIONS;
  return {.language = entry_of(source.metadata, "language"),
          .title = entry_of(source.metadata, "title"),
          .disposition = source.disposition & kept};
}

void OutputTrack::describe(const GstCaps* caps, const AVPacket& first_frame) {
  GstVideoColorimetry colour{};
  gst_video_colorimetry_from_string(&colour,
                                    gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry"));
  codec->color_space = static_cast<AVColorSpace>(gst_video_color_matrix_to_iso(colour.matrix));
  codec->color_primaries = static_cast<AVColorPrimaries>(gst_video_color_primaries_to_iso(colour.primaries));
  codec->color_trc =
      static_cast<AVColorTransferCharacteristic>(gst_video_transfer_function_to_iso(colour.transfer));
  codec->color_range = colour.range == GST_VIDEO_COLOR_RANGE_0_255 ? AVCOL_RANGE_JPEG : AVCOL_RANGE_MPEG;
  if (GstVideoMasteringDisplayInfo info; gst_video_mastering_display_info_from_caps(&info, caps) != FALSE) {
    mastering_display = info;
  }
  if (GstVideoContentLightLevel level; gst_video_content_light_level_from_caps(&level, caps) != FALSE) {
    light_level = level;
  }
  extract_headers(first_frame, *codec);
}

void OutputTrack::add_to(AVFormatContext& file) const {
  AVStream* stream = avformat_new_stream(&file, nullptr);
  if (stream == nullptr || avcodec_parameters_copy(stream->codecpar, codec.get()) < 0) {
    throw std::bad_alloc{};
  }
  // Apple's players take HEVC under this tag only. For other codecs the muxer chooses the tag.
  const bool has_tags = av_match_name(file.oformat->name, "mp4,mov") != 0;
  stream->codecpar->codec_tag =
      has_tags && codec->codec_id == AV_CODEC_ID_HEVC ? MKTAG('h', 'v', 'c', '1') : 0;
  stream->disposition = disposition;
  stream->time_base = is(AVMEDIA_TYPE_VIDEO)
                          ? time_base_for(frame_rate)
                          : AVRational{1, is(AVMEDIA_TYPE_AUDIO) ? codec->sample_rate : 1000};
  stream->avg_frame_rate = frame_rate;
  stream->sample_aspect_ratio = codec->sample_aspect_ratio;
  av_dict_set(&stream->metadata, "language", language.empty() ? nullptr : long_code(language).c_str(), 0);
  av_dict_set(&stream->metadata, "title", title.empty() ? nullptr : title.c_str(), 0);
  add_side_data(*stream, AV_PKT_DATA_SPHERICAL, projection.spherical);
  add_side_data(*stream, AV_PKT_DATA_STEREO3D, projection.stereo);
  if (mastering_display) {
    add_metadata(*stream, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, in_libav_terms(*mastering_display));
  }
  if (light_level) {
    add_metadata(*stream, AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
                 AVContentLightMetadata{light_level->max_content_light_level,
                                        light_level->max_frame_average_light_level});
  }
}

}  // namespace tidepool::pipeline
