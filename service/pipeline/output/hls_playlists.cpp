#include "service/pipeline/output/hls_playlists.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gst/tag/tag.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::pipeline::hls {
namespace {

using namespace std::chrono_literals;

constexpr const char* preamble = "#EXTM3U\n#EXT-X-VERSION:7\n#EXT-X-INDEPENDENT-SEGMENTS\n";

/// In bits a second.
struct Bandwidth {
  double peak = 0;
  double average = 0;
};

Bandwidth bandwidth_of(const HlsVariant& rendition) {
  const auto rate = [](const MediaSegment& span) {
    return 8 * static_cast<double>(span.size.count()) / in_seconds(std::max<Time>(span.length, 1ms));
  };
  const auto joined = [](const MediaSegment& a, const MediaSegment& b) {
    return MediaSegment{.length = a.length + b.length, .size = a.size + b.size};
  };
  Bandwidth bandwidth;
  MediaSegment all{};
  MediaSegment before{};
  for (const MediaSegment& segment : rendition.segments) {
    // A very short segment, such as one last keyframe, would overstate the rate that a player must sustain.
    bandwidth.peak =
        std::max(bandwidth.peak, rate(segment.length < 500ms ? joined(before, segment) : segment));
    all = joined(all, segment);
    before = segment;
  }
  bandwidth.average = rate(all);
  return bandwidth;
}

/// Makes a user's text fit for a quoted string, which is UTF-8 without quotes or control characters.
std::string quotable(const std::string& text) {
  constexpr int most_letters = 200;
  const std::string valid = gst::take_string(g_utf8_make_valid(text.c_str(), -1));
  std::string safe;
  const char* next = valid.c_str();
  for (int letters = 0; *next != '\0' && letters < most_letters; ++letters) {
    const char* start = std::exchange(next, g_utf8_next_char(next));
    const gunichar letter = g_utf8_get_char(start);
    const GUnicodeType type = g_unichar_type(letter);
    // FFmpeg takes a backslash for an escape, which would hide the closing quote.
    const bool harmful = letter == '"' || letter == '\\' || type == G_UNICODE_CONTROL ||
                         type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
    safe += harmful ? std::string_view{" "} : std::string_view{start, next};
    // `{$` begins a variable, and a player may look for tags anywhere in a line.
    if (const std::string_view rest{start}; rest.starts_with("{$") || rest.starts_with("#EXT")) {
      safe += ' ';
    }
  }
  return safe;
}

/// RFC 5646 wants two letters where a language has them. Returns nothing for text that is not a language tag.
std::string short_code(const std::string& language) {
  constexpr std::size_t longest_tag = 35;
  if (language == "und" || language.size() > longest_tag ||
      !std::ranges::all_of(language, [](char letter) { return g_ascii_isalnum(letter) || letter == '-'; })) {
    return "";
  }
  const char* code = language.size() == 3 ? gst_tag_get_language_code_iso_639_1(language.c_str()) : nullptr;
  return code == nullptr ? language : code;
}

/// What a track is for, beyond its language.
struct HlsRole {
  /// For the track's name; empty for an ordinary track.
  std::string label;
  std::string attributes;
  /// A player may choose the track for its language without being asked to.
  bool autoselect = true;
};

HlsRole role_of(const OutputTrack& track) {
  const auto is = [&](int dispositions) { return (track.disposition & dispositions) != 0; };
  const bool audio = track.is(AVMEDIA_TYPE_AUDIO);
  HlsRole role;
  std::vector<std::string_view> labels;
  std::vector<std::string_view> characteristics;
  const auto add = [&](const char* label, const char* characteristic) {
    labels.emplace_back(label);
    characteristics.emplace_back(characteristic);
  };
  if (!audio && is(AV_DISPOSITION_FORCED)) {
    labels.emplace_back("forced");
    role.attributes = ",FORCED=YES";
  }
  if (is(AV_DISPOSITION_HEARING_IMPAIRED | AV_DISPOSITION_CAPTIONS)) {
    audio ? add("clear speech", "public.accessibility.enhances-speech-intelligibility")
          : add("SDH",
                "public.accessibility.transcribes-spoken-dialog,public.accessibility.describes-music-and-"
                "sound");
  }
  if (is(AV_DISPOSITION_VISUAL_IMPAIRED | AV_DISPOSITION_DESCRIPTIONS)) {
    add("described", "public.accessibility.describes-video");
  }
  if (is(AV_DISPOSITION_COMMENT)) {
    add("commentary", "public.auxiliary-content");
    role.autoselect = false;
  }
  role.attributes +=
      characteristics.empty() ? "" : fmt::format(R"(,CHARACTERISTICS="{}")", fmt::join(characteristics, ","));
  role.label = fmt::to_string(fmt::join(labels, ", "));
  return role;
}

/// The lines for the audio or the subtitles that a player chooses among.
std::string group(const std::vector<const HlsVariant*>& members, const char* type, const char* id,
                  const std::string& prefix) {
  // The default is the source's default track, or else an ordinary track. Subtitles are off unless the source
  // has them on.
  const auto rank = [](const HlsVariant* member) {
    return std::pair{(member->track->disposition & AV_DISPOSITION_DEFAULT) != 0,
                     role_of(*member->track).label.empty()};
  };
  const auto preferred = std::ranges::max_element(members, {}, rank);
  std::set<std::string> names;
  std::string text;
  for (const HlsVariant* member : members) {
    const OutputTrack& track = *member->track;
    const bool audio = track.is(AVMEDIA_TYPE_AUDIO);
    const std::string language = short_code(track.language);
    std::string name = !track.title.empty() ? quotable(track.title)
                       : !language.empty()  ? language
                                            : member->name;
    const HlsRole role = role_of(track);
    name += track.title.empty() && !role.label.empty() ? fmt::format(" ({})", role.label) : "";
    while (!names.insert(name).second) {
      name += " " + member->name;
    }
    const bool chosen = member == *preferred && (audio || rank(member).first);
    text +=
        fmt::format(R"(#EXT-X-MEDIA:TYPE={},GROUP-ID="{}",NAME="{}",DEFAULT={},AUTOSELECT={}{})", type, id,
                    name, chosen ? "YES" : "NO", chosen || role.autoselect ? "YES" : "NO", role.attributes);
    text += language.empty() ? "" : fmt::format(R"(,LANGUAGE="{}")", language);
    text += audio ? fmt::format(R"(,CHANNELS="{}")", track.codec->ch_layout.nb_channels) : "";
    text += fmt::format(",URI=\"{}{}\"\n", prefix, member->playlist_name());
  }
  return text;
}

/// The lines for the closed captions within the video.
std::string caption_group(const std::vector<const HlsVariant*>& videos) {
  std::set<std::string> services;
  for (const HlsVariant* video : videos) {
    services.insert(video->track->caption_services.begin(), video->track->caption_services.end());
  }
  std::string text;
  for (const std::string& service : services) {
    text += fmt::format(
        R"(#EXT-X-MEDIA:TYPE=CLOSED-CAPTIONS,GROUP-ID="captions",NAME="{0}",DEFAULT=NO,AUTOSELECT=YES,INSTREAM-ID="{0}")"
        "\n",
        service);
  }
  return text;
}

std::string picture_attributes(const OutputTrack& track) {
  const AVColorTransferCharacteristic transfer = track.codec->color_trc;
  return fmt::format(",RESOLUTION={}x{},FRAME-RATE={:.3f},VIDEO-RANGE={}", track.codec->width,
                     track.codec->height, av_q2d(track.frame_rate),
                     transfer == AVCOL_TRC_SMPTE2084      ? "PQ"
                     : transfer == AVCOL_TRC_ARIB_STD_B67 ? "HLG"
                                                          : "SDR");
}

}  // namespace

std::string HlsVariant::segment_name(std::size_t index) const {
  return track->is(AVMEDIA_TYPE_SUBTITLE) ? name + ".vtt" : fmt::format("{}-{:05}.m4s", name, index + 1);
}

std::string media_playlist(const HlsVariant& rendition, std::span<const HlsVariant> all) {
  // Every playlist except those of subtitles must state the same target duration.
  Time longest{};
  for (const HlsVariant& other : all) {
    if (&other == &rendition || !other.track->is(AVMEDIA_TYPE_SUBTITLE)) {
      longest = std::max(longest, std::ranges::max(other.segments, {}, &MediaSegment::length).length);
    }
  }
  std::string text = fmt::format("{}#EXT-X-TARGETDURATION:{}\n#EXT-X-PLAYLIST-TYPE:VOD\n", preamble,
                                 std::max(std::lround(in_seconds(longest)), 1L));
  if (!rendition.track->is(AVMEDIA_TYPE_SUBTITLE)) {
    text += fmt::format("#EXT-X-MAP:URI=\"{}\"\n", rendition.init_name());
  }
  for (std::size_t index = 0; index < rendition.segments.size(); ++index) {
    text += fmt::format("#EXTINF:{:.6f},\n{}\n", in_seconds(rendition.segments[index].length),
                        rendition.segment_name(index));
  }
  return text + "#EXT-X-ENDLIST\n";
}

std::string master_playlist(std::span<const HlsVariant> renditions, std::string_view folder) {
  std::map<AVMediaType, std::vector<const HlsVariant*>> kinds;
  for (const HlsVariant& rendition : renditions) {
    kinds[rendition.track->codec->codec_type].push_back(&rendition);
  }
  const auto& audio = kinds[AVMEDIA_TYPE_AUDIO];
  const auto& subtitles = kinds[AVMEDIA_TYPE_SUBTITLE];
  const bool has_video = !kinds[AVMEDIA_TYPE_VIDEO].empty();
  const std::string prefix = std::string{folder} + "/";
  const std::string captions = caption_group(kinds[AVMEDIA_TYPE_VIDEO]);
  std::string text = preamble + group(audio, "AUDIO", "audio", prefix) +
                     group(subtitles, "SUBTITLES", "subtitles", prefix) + captions;

  // A variant stream's bandwidth is that of its video plus that of the heaviest audio track.
  Bandwidth heaviest_audio;
  std::set<std::string> audio_codecs;
  for (const HlsVariant* rendition : audio) {
    const Bandwidth own = bandwidth_of(*rendition);
    heaviest_audio = {std::max(heaviest_audio.peak, own.peak), std::max(heaviest_audio.average, own.average)};
    audio_codecs.insert(rendition->codec);
  }
  for (const HlsVariant* variant : has_video ? kinds[AVMEDIA_TYPE_VIDEO] : std::vector{audio.front()}) {
    const Bandwidth video = has_video ? bandwidth_of(*variant) : Bandwidth{};
    std::string codecs = has_video ? variant->codec : "";
    for (const std::string& codec : audio_codecs) {
      codecs += (codecs.empty() ? "" : ",") + codec;
    }
    // `NONE` keeps a player from offering captions that do not exist. RFC 8216 requires it on all variant
    // streams or on none.
    const char* captioned = !variant->track->caption_services.empty() ? R"(,CLOSED-CAPTIONS="captions")"
                            : has_video && captions.empty()           ? ",CLOSED-CAPTIONS=NONE"
                                                                      : "";
    text += fmt::format(
        "#EXT-X-STREAM-INF:BANDWIDTH={:.0f},AVERAGE-BANDWIDTH={:.0f},CODECS=\"{}\"{}{}{}{}\n{}{}\n",
        std::ceil(video.peak + heaviest_audio.peak), std::ceil(video.average + heaviest_audio.average),
        codecs, has_video ? picture_attributes(*variant->track) : "",
        audio.empty() ? "" : R"(,AUDIO="audio")", subtitles.empty() ? "" : R"(,SUBTITLES="subtitles")",
        captioned, prefix, variant->playlist_name());
  }
  return text;
}

}  // namespace tidepool::pipeline::hls
