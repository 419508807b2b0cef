#include "service/pipeline/output/track.h"

#include <algorithm>
#include <array>

#include <gst/tag/tag.h>
extern "C" {
#include <libavutil/avstring.h>
#include <libavutil/mastering_display_metadata.h>
#include <libavutil/pixdesc.h>
}

#include "gst-plugin/support/ffmpeg_versions.h"
#include "gst-plugin/support/handles.h"
#include "service/pipeline/libav/nal_units.h"
#include "service/pipeline/plan/picture.h"

namespace tidepool::pipeline {
namespace {

void set_extradata(AVCodecParameters& codec, std::string_view bytes) {
  av_freep(static_cast<void*>(&codec.extradata));
  codec.extradata_size = 0;
  if (!bytes.empty()) {
    codec.extradata = static_cast<std::uint8_t*>(av_mallocz(bytes.size() + AV_INPUT_BUFFER_PADDING_SIZE));
    std::ranges::copy(bytes, codec.extradata != nullptr ? codec.extradata : throw std::bad_alloc{});
    codec.extradata_size = static_cast<int>(bytes.size());
  }
}

/// Copies a frame's parameter sets to where the muxers look for them. VP9 has none.
void extract_headers(const AVPacket& frame, AVCodecParameters& codec) {
  const auto filter = open_filter("extract_extradata", codec.codec_id);
  const auto packet = allocated(av_packet_clone(&frame));
  if (!filter || !apply_filter(*filter, *packet)) {
    return;
  }
  if (const std::string_view headers = side_data_of(*packet, AV_PKT_DATA_NEW_EXTRADATA); !headers.empty()) {
    set_extradata(codec, headers);
  }
}

/// Without a decoder, libavformat does not know the pixel format, from which MP4 describes VP9.
AVPixelFormat planar_format_of(const VideoTrack& source) {
  if (coding_of(source).separate_alpha) {
    return AV_PIX_FMT_YUVA420P;
  }
  std::string name = "yuv" + source.chroma + "p";
  std::erase(name, ':');
  return av_get_pix_fmt((source.bit_depth > 8 ? name + std::to_string(source.bit_depth) : name).c_str());
}

/// Returns zero to let the muxer choose. The tag of ProRes, DV and the like tells their variants apart, so a
/// copy keeps its source's if the container knows it.
std::uint32_t codec_tag_in(const AVOutputFormat& format, const AVCodecParameters& codec) {
  const auto is_muxer = [&](const char* names) { return av_match_name(format.name, names) != 0; };
  if (codec.codec_id == AV_CODEC_ID_HEVC && is_muxer("mp4,mov")) {
    // Apple's players take HEVC under `hvc1` only.
    const bool is_known = av_codec_get_id(format.codec_tag, codec.codec_tag) == AV_CODEC_ID_HEVC;
    return is_known ? codec.codec_tag : MKTAG('h', 'v', 'c', '1');
  }
  if (codec.codec_type != AVMEDIA_TYPE_VIDEO || has_nal_units(codec.codec_id) || !is_muxer("mov,matroska")) {
    return 0;
  }
  const std::array<const AVCodecTag*, 2> tags{is_muxer("mov") ? avformat_get_mov_video_tags()
                                                              : avformat_get_riff_video_tags()};
  const bool is_known = av_codec_get_id(tags.data(), codec.codec_tag) == codec.codec_id;
  return is_known || codec.codec_id == AV_CODEC_ID_PRORES ? codec.codec_tag : 0;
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
  describe_colours(caps);
  take_headers_of(first_frame);
}

void OutputTrack::take_headers_of(const AVPacket& keyframe) { extract_headers(keyframe, *codec); }

void OutputTrack::describe_copy(const AVStream& stream, const VideoTrack& source) {
  const AVCodecParameters& stored = *stream.codecpar;
  const Coding& coding = coding_of(source);
  const Fraction rate = source.frame_rate.value_or(default_frame_rate);
  copied = true;
  frame_rate = {static_cast<int>(rate.numerator), static_cast<int>(rate.denominator)};
  // The parameters are set one by one, because newer versions of FFmpeg keep all side data among them.
  codec->codec_type = AVMEDIA_TYPE_VIDEO;
  codec->codec_id = stored.codec_id;
  codec->codec_tag = stored.codec_tag;
  if (stored.codec_id == AV_CODEC_ID_HEVC) {
    // Only `hev1` allows parameter sets that are not in the extradata.
    const bool has_further_sets = coding.stats.sets_change && stored.codec_tag != MKTAG('h', 'v', 'c', '1');
    codec->codec_tag = coding.dolby_only_profile ? MKTAG('d', 'v', 'h', '1')
                       : has_further_sets        ? MKTAG('h', 'e', 'v', '1')
                                                 : 0;
  }
  set_extradata(*codec, extradata_of(stored));
  codec->width = static_cast<int>(source.width);
  codec->height = static_cast<int>(source.height);
  codec->sample_aspect_ratio = {static_cast<int>(source.pixel_aspect.numerator),
                                static_cast<int>(source.pixel_aspect.denominator)};
  codec->format =
      stored.format == AV_PIX_FMT_NONE || coding.separate_alpha ? planar_format_of(source) : stored.format;
  codec->profile = stored.profile;
  codec->level = stored.level;
  codec->bits_per_coded_sample = stored.bits_per_coded_sample;
  codec->bits_per_raw_sample = stored.bits_per_raw_sample;
  codec->field_order = source.interlaced ? stored.field_order : AV_FIELD_PROGRESSIVE;
  codec->chroma_location = stored.chroma_location;

  // The bitstream's colours fill in what the container leaves open.
  if (coding.has_coded_colour) {
    describe_colours(gst::adopt(gst_caps_from_string(coding.parsed_caps.c_str())).get());
  }
  const auto prefer_stored = [&](auto member, auto unspecified) {
    (*codec).*member = stored.*member == unspecified ? (*codec).*member : stored.*member;
  };
  prefer_stored(&AVCodecParameters::color_space, AVCOL_SPC_UNSPECIFIED);
  prefer_stored(&AVCodecParameters::color_primaries, AVCOL_PRI_UNSPECIFIED);
  prefer_stored(&AVCodecParameters::color_trc, AVCOL_TRC_UNSPECIFIED);
  prefer_stored(&AVCodecParameters::color_range, AVCOL_RANGE_UNSPECIFIED);
  codec->color_range = source.full_range ? AVCOL_RANGE_JPEG : codec->color_range;
  for (const AVPacketSideDataType type :
       {AV_PKT_DATA_DISPLAYMATRIX, AV_PKT_DATA_MASTERING_DISPLAY_METADATA, AV_PKT_DATA_CONTENT_LIGHT_LEVEL,
        AV_PKT_DATA_DOVI_CONF, AV_PKT_DATA_ICC_PROFILE}) {
    const std::span<const std::uint8_t> bytes = ffmpeg::side_data_of(stream, type);
    side_data[type].assign(bytes.begin(), bytes.end());
  }
}

void OutputTrack::describe_colours(const GstCaps* caps) {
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
}

void OutputTrack::add_to(AVFormatContext& file) const {
  AVStream* stream = avformat_new_stream(&file, nullptr);
  if (stream == nullptr || avcodec_parameters_copy(stream->codecpar, codec.get()) < 0) {
    throw std::bad_alloc{};
  }
  stream->codecpar->codec_tag = codec_tag_in(*file.oformat, *codec);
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
  for (const auto& [type, bytes] : side_data) {
    add_side_data(*stream, type, bytes);
  }
}

}  // namespace tidepool::pipeline
