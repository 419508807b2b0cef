#include "service/pipeline/output/hls_playlists.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tidepool::pipeline::hls {
namespace {

std::string preamble(std::span<const CmafTrack> tracks) {
  const bool independent = std::ranges::none_of(tracks, &CmafTrack::has_open_gops);
  return std::string{"#EXTM3U\n#EXT-X-VERSION:7\n"} + (independent ? "#EXT-X-INDEPENDENT-SEGMENTS\n" : "");
}

/// Makes a title fit for a quoted string.
std::string quotable(std::string_view title) {
  std::string safe;
  for (; !title.empty(); title.remove_prefix(1)) {
    // FFmpeg takes a backslash for an escape, which would hide the closing quote.
    safe += title.front() == '"' || title.front() == '\\' ? ' ' : title.front();
    // `{$` begins a variable, and a player may look for tags anywhere in a line.
    if (title.starts_with("{$") || title.starts_with("#EXT")) {
      safe += ' ';
    }
  }
  return safe;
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
std::string group(const std::vector<const CmafTrack*>& members, const char* type, const char* id,
                  const std::string& prefix) {
  const CmafTrack* preferred = default_track(members);
  std::set<std::string> names;
  std::string text;
  for (const CmafTrack* member : members) {
    const OutputTrack& track = *member->track;
    const bool audio = track.is(AVMEDIA_TYPE_AUDIO);
    const std::string language = member->language();
    std::string name = !track.title.empty() ? quotable(member->title())
                       : !language.empty()  ? language
                                            : member->name;
    const HlsRole role = role_of(track);
    name += track.title.empty() && !role.label.empty() ? fmt::format(" ({})", role.label) : "";
    while (!names.insert(name).second) {
      name += " " + member->name;
    }
    const bool chosen = member == preferred;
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
std::string caption_group(const std::vector<const CmafTrack*>& videos) {
  std::set<std::string> services;
  for (const CmafTrack* video : videos) {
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
  // Copied video may have pixels that are not square, and no known frame rate.
  const AVRational aspect = track.codec->sample_aspect_ratio;
  const std::string rate =
      track.frame_rate.num > 0 ? fmt::format(",FRAME-RATE={:.3f}", av_q2d(track.frame_rate)) : "";
  return fmt::format(",RESOLUTION={}x{}{},VIDEO-RANGE={}",
                     std::lround(track.codec->width * (aspect.num > 0 ? av_q2d(aspect) : 1)),
                     track.codec->height, rate,
                     transfer == AVCOL_TRC_SMPTE2084      ? "PQ"
                     : transfer == AVCOL_TRC_ARIB_STD_B67 ? "HLG"
                                                          : "SDR");
}

}  // namespace

std::string media_playlist(const CmafTrack& rendition, std::span<const CmafTrack> all) {
  // Every playlist except those of subtitles must state the same target duration.
  Time longest{};
  for (const CmafTrack& other : all) {
    if (&other == &rendition || !other.track->is(AVMEDIA_TYPE_SUBTITLE)) {
      longest = std::max(longest, std::ranges::max(other.segments, {}, &MediaSegment::length).length);
    }
  }
  std::string text = fmt::format("{}#EXT-X-TARGETDURATION:{}\n#EXT-X-PLAYLIST-TYPE:VOD\n",
                                 preamble({&rendition, 1}), std::max(std::lround(in_seconds(longest)), 1L));
  if (!rendition.track->is(AVMEDIA_TYPE_SUBTITLE)) {
    text += fmt::format("#EXT-X-MAP:URI=\"{}\"\n", rendition.init_name());
  }
  for (std::size_t index = 0; index < rendition.segments.size(); ++index) {
    text += fmt::format("#EXTINF:{:.6f},\n{}\n", in_seconds(rendition.segments[index].length),
                        rendition.segment_name(index));
  }
  return text + "#EXT-X-ENDLIST\n";
}

std::string master_playlist(std::span<const CmafTrack> renditions, std::string_view folder) {
  const auto videos = tracks_of_type(renditions, AVMEDIA_TYPE_VIDEO);
  const auto audio = tracks_of_type(renditions, AVMEDIA_TYPE_AUDIO);
  const auto subtitles = tracks_of_type(renditions, AVMEDIA_TYPE_SUBTITLE);
  const bool has_video = !videos.empty();
  const std::string prefix = std::string{folder} + "/";
  const std::string captions = caption_group(videos);
  std::string text = preamble(renditions) + group(audio, "AUDIO", "audio", prefix) +
                     group(subtitles, "SUBTITLES", "subtitles", prefix) + captions;

  // A variant stream's bandwidth is that of its video plus that of the heaviest audio track.
  Bandwidth heaviest_audio;
  std::set<std::string> audio_codecs;
  for (const CmafTrack* rendition : audio) {
    const Bandwidth own = rendition->bandwidth();
    heaviest_audio = {std::max(heaviest_audio.peak, own.peak), std::max(heaviest_audio.average, own.average)};
    audio_codecs.insert(rendition->codec);
  }
  for (const CmafTrack* variant : has_video ? videos : std::vector{audio.front()}) {
    const Bandwidth video = has_video ? variant->bandwidth() : Bandwidth{};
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
