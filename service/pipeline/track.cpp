#include "service/pipeline/track.h"

#include <algorithm>
#include <array>
#include <string_view>

#include <gst/video/video.h>

#include "gst-plugin/lib/handles.h"
#include "service/pipeline/parameter_sets.h"

namespace tidepool::pipeline {
namespace {

using namespace std::string_view_literals;

// Containers that time frames in milliseconds or clock ticks often give that unit as the frame rate.
constexpr double highest_believable_rate = 480;

struct KnownCodec {
  std::string_view media_type;
  std::string_view name;
  const char* parser;
  std::uint32_t decoder_frames;
};

constexpr std::array known_codecs{
    KnownCodec{"video/x-h264", "h264", "h264parse", 16}, KnownCodec{"video/x-h265", "hevc", "h265parse", 16},
    KnownCodec{"video/x-av1", "av1", "av1parse", 8},     KnownCodec{"video/x-vp9", "vp9", "vp9parse", 8},
    KnownCodec{"video/x-vp8", "vp8", nullptr, 3},
};

std::uint32_t count_field(const GstStructure* structure, const char* name) {
  gint signed_value = 0;
  guint value = 0;
  if (gst_structure_get_uint(structure, name, &value) != FALSE) {
    return value;
  }
  gst_structure_get_int(structure, name, &signed_value);
  return static_cast<std::uint32_t>(std::max(signed_value, 0));
}

std::string text_field(const GstStructure* structure, const char* name, const char* if_missing = "") {
  const char* text = gst_structure_get_string(structure, name);
  return text == nullptr ? if_missing : text;
}

std::optional<Fraction> fraction_field(const GstStructure* structure, const char* name) {
  gint numerator = 0;
  gint denominator = 0;
  if (gst_structure_get_fraction(structure, name, &numerator, &denominator) == FALSE || numerator <= 0 ||
      denominator <= 0) {
    return std::nullopt;
  }
  return Fraction{static_cast<std::uint32_t>(numerator), static_cast<std::uint32_t>(denominator)};
}

std::string tag_text(const GstTagList* tags, const char* name) {
  char* text = nullptr;
  if (tags != nullptr) {
    gst_tag_list_get_string(tags, name, &text);
  }
  return gst::take_string(text);
}

Orientation orientation_of(const GstTagList* tags) {
  // In the order of the enumerators.
  constexpr std::array names{"rotate-0"sv,      "rotate-90"sv,       "rotate-180"sv,      "rotate-270"sv,
                             "flip-rotate-0"sv, "flip-rotate-180"sv, "flip-rotate-270"sv, "flip-rotate-90"sv};
  const auto* found = std::ranges::find(names, tag_text(tags, GST_TAG_IMAGE_ORIENTATION));
  return found == names.end() ? Orientation::upright : static_cast<Orientation>(found - names.begin());
}

bool is_hdr(const GstStructure* structure) {
  GstVideoColorimetry colorimetry{};
  gst_video_colorimetry_from_string(&colorimetry, gst_structure_get_string(structure, "colorimetry"));
  return colorimetry.transfer == GST_VIDEO_TRANSFER_SMPTE2084 ||
         colorimetry.transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

}  // namespace

const char* parser_for(const std::string& codec) {
  const auto* known = std::ranges::find(known_codecs, codec, &KnownCodec::name);
  return known == known_codecs.end() ? nullptr : known->parser;
}

std::string codec_of(const GstCaps* caps) {
  const GstStructure* structure = gst_caps_get_structure(caps, 0);
  const std::string_view type = gst_structure_get_name(structure);
  const std::uint32_t version = count_field(structure, "mpegversion");
  if (type == "video/mpeg") {
    return version == 4 ? "mpeg4" : "mpeg2";
  }
  if (type == "audio/mpeg") {
    return version == 1 ? "mp" + std::to_string(count_field(structure, "layer")) : "aac";
  }
  const auto* known = std::ranges::find(known_codecs, type, &KnownCodec::media_type);
  return std::string{known == known_codecs.end() ? type : known->name};
}

VideoTrack describe_video(const GstCaps* caps, const GstTagList* tags, GstBuffer* first_frame) {
  const GstStructure* structure = gst_caps_get_structure(caps, 0);
  VideoTrack track;
  track.codec = codec_of(caps);
  track.caps = gst::take_string(gst_caps_to_string(caps));
  track.width = count_field(structure, "width");
  track.height = count_field(structure, "height");
  track.pixel_aspect = fraction_field(structure, "pixel-aspect-ratio").value_or(Fraction{});
  track.orientation = orientation_of(tags);
  track.frame_rate = fraction_field(structure, "framerate");
  if (track.frame_rate &&
      track.frame_rate->numerator > highest_believable_rate * track.frame_rate->denominator) {
    track.frame_rate.reset();
  }
  const bool mezzanine = track.codec == "video/x-prores" || track.codec == "video/x-dnxhd";
  track.bit_depth = std::max(count_field(structure, "bit-depth-luma"), mezzanine ? 10U : 8U);
  track.chroma = text_field(structure, "chroma-format", mezzanine ? "4:2:2" : "4:2:0");
  track.interlaced = text_field(structure, "interlace-mode", "progressive") != "progressive";
  track.hdr = is_hdr(structure);
  const auto* known = std::ranges::find(known_codecs, track.codec, &KnownCodec::name);
  const SequenceFacts sequence =
      read_sequence(track.codec, first_frame)
          .value_or(SequenceFacts{known == known_codecs.end() ? 2 : known->decoder_frames});
  track.decoder_frames = sequence.pictures;
  track.smallest_block = sequence.smallest_block;
  track.interlaced = track.interlaced || sequence.fields;
  return track;
}

AudioTrack describe_audio(const GstCaps* caps, const GstTagList* tags) {
  const GstStructure* structure = gst_caps_get_structure(caps, 0);
  return {codec_of(caps), count_field(structure, "channels"), count_field(structure, "rate"),
          tag_text(tags, GST_TAG_LANGUAGE_CODE), gst::take_string(gst_caps_to_string(caps))};
}

}  // namespace tidepool::pipeline
