#include "service/pipeline/output/dash_manifest.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "gst-plugin/support/handles.h"
#include "service/pipeline/output/cue_time.h"

namespace tidepool::pipeline::dash {
namespace {

using TrackGroup = std::vector<const CmafTrack*>;

std::string descriptor(std::string_view element, std::string_view scheme, const auto& value) {
  return fmt::format("      <{} schemeIdUri=\"{}\" value=\"{}\"/>\n", element, scheme, value);
}

std::string role_element(std::string_view value) {
  return descriptor("Role", "urn:mpeg:dash:role:2011", value);
}

Time first_shown_in(const MediaSegment& segment) { return segment.start - segment.lead; }

/// The videos that a player can switch among: those of one codec and one dynamic range.
std::vector<TrackGroup> video_groups(std::span<const CmafTrack> tracks) {
  const auto kind_of = [](const CmafTrack* video) {
    const AVCodecParameters& codec = *video->track->codec;
    const bool is_hdr = codec.color_trc == AVCOL_TRC_SMPTE2084 || codec.color_trc == AVCOL_TRC_ARIB_STD_B67;
    return std::pair{codec.codec_id, is_hdr ? codec.color_trc : AVCOL_TRC_UNSPECIFIED};
  };
  std::vector<TrackGroup> groups;
  for (const CmafTrack* video : tracks_of_type(tracks, AVMEDIA_TYPE_VIDEO)) {
    const auto found = std::ranges::find(groups, kind_of(video),
                                         [&](const TrackGroup& group) { return kind_of(group.front()); });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(video);
  }
  return groups;
}

bool has_aligned_segments(const TrackGroup& group) {
  return std::ranges::all_of(group, [&](const CmafTrack* one) {
    return std::ranges::equal(one->segments, group.front()->segments, {}, first_shown_in, first_shown_in);
  });
}

/// These are supplemental, because a player that does not know an essential property plays no video at all.
std::string hdr_properties(const AVCodecParameters& codec) {
  if (codec.color_trc != AVCOL_TRC_SMPTE2084 && codec.color_trc != AVCOL_TRC_ARIB_STD_B67) {
    return "";
  }
  const auto property = [](const char* name, int code) {
    return descriptor("SupplementalProperty", fmt::format("urn:mpeg:mpegB:cicp:{}", name), code);
  };
  return property("ColourPrimaries", codec.color_primaries) +
         property("TransferCharacteristics", codec.color_trc) +
         property("MatrixCoefficients", codec.color_space);
}

/// SCTE 214-1 names the closed captions within the video.
std::string caption_descriptors(const TrackGroup& videos) {
  constexpr std::string_view service_prefix = "SERVICE";
  const std::string language = videos.front()->language().empty() ? "und" : videos.front()->track->language;
  std::set<std::string> channels;
  std::set<std::string> services;
  for (const CmafTrack* video : videos) {
    for (const std::string& name : video->track->caption_services) {
      name.starts_with(service_prefix)
          ? services.insert(fmt::format("{}=lang:{}", name.substr(service_prefix.size()), language))
          : channels.insert(fmt::format("{}={}", name, language));
    }
  }
  const auto list = [](const char* scheme, const std::set<std::string>& values) {
    return values.empty() ? "" : descriptor("Accessibility", scheme, fmt::to_string(fmt::join(values, ";")));
  };
  return list("urn:scte:dash:cc:cea-608:2015", channels) + list("urn:scte:dash:cc:cea-708:2015", services);
}

/// The label, the accessibility and the roles of an audio or subtitle track, in the schema's order.
std::string track_descriptors(const CmafTrack& one, bool is_default) {
  constexpr const char* purpose = "urn:tva:metadata:cs:AudioPurposeCS:2007";
  const bool hard_of_hearing = one.is_marked(AV_DISPOSITION_HEARING_IMPAIRED | AV_DISPOSITION_CAPTIONS);
  const bool described = one.is_marked(AV_DISPOSITION_VISUAL_IMPAIRED | AV_DISPOSITION_DESCRIPTIONS);
  std::string text;
  if (!one.track->title.empty()) {
    text += fmt::format("      <Label>{}</Label>\n",
                        gst::take_string(g_markup_escape_text(one.title().c_str(), -1)));
  }
  text += described ? descriptor("Accessibility", purpose, 1) : "";
  text += hard_of_hearing ? descriptor("Accessibility", purpose, 2) : "";
  text += is_default ? role_element("main") : "";
  if (one.track->is(AVMEDIA_TYPE_AUDIO)) {
    text += is_default ? "" : role_element("alternate");
    text += hard_of_hearing ? role_element("enhanced-audio-intelligibility") : "";
    text += one.is_marked(AV_DISPOSITION_DUB) ? role_element("dub") : "";
  } else {
    text += role_element(one.is_marked(AV_DISPOSITION_FORCED) ? "forced-subtitle"
                         : hard_of_hearing                    ? "caption"
                                                              : "subtitle");
  }
  text += described ? role_element("description") : "";
  return text + (one.is_marked(AV_DISPOSITION_COMMENT) ? role_element("commentary") : "");
}

std::string video_attributes(const OutputTrack& track) {
  const AVRational aspect =
      track.codec->sample_aspect_ratio.num > 0 ? track.codec->sample_aspect_ratio : AVRational{1, 1};
  std::string text = fmt::format(R"( width="{}" height="{}" sar="{}:{}")", track.codec->width,
                                 track.codec->height, aspect.num, aspect.den);
  if (const AVRational rate = track.frame_rate; rate.num > 0) {
    text += rate.den == 1 ? fmt::format(R"( frameRate="{}")", rate.num)
                          : fmt::format(R"( frameRate="{}/{}")", rate.num, rate.den);
  }
  return text;
}

class MpdWriter {
 public:
  MpdWriter(const DashPresentation& presentation, std::string folder)
      : zero_(presentation.zero), period_start_(presentation.period_start()), folder_(std::move(folder)) {}

  [[nodiscard]] std::string video_set(const TrackGroup& group) {
    const bool open = std::ranges::any_of(group, &CmafTrack::has_open_gops);
    std::string text = set_start("video", "video/mp4",
                                 fmt::format(R"( segmentAlignment="{}" startWithSAP="{}")",
                                             has_aligned_segments(group), open ? 3 : 1)) +
                       hdr_properties(*group.front()->track->codec) + caption_descriptors(group) +
                       role_element("main");
    for (const CmafTrack* video : group) {
      text += representation(*video, video_attributes(*video->track));
    }
    return text + set_end;
  }

  [[nodiscard]] std::string audio_set(const CmafTrack& audio, bool is_default) {
    const AVCodecParameters& codec = *audio.track->codec;
    return set_start("audio", "audio/mp4",
                     language_of(audio) + R"( segmentAlignment="true" startWithSAP="1")") +
           descriptor("AudioChannelConfiguration", "urn:mpeg:dash:23003:3:audio_channel_configuration:2011",
                      codec.ch_layout.nb_channels) +
           track_descriptors(audio, is_default) +
           representation(audio, fmt::format(R"( audioSamplingRate="{}")", codec.sample_rate)) + set_end;
  }

  [[nodiscard]] std::string text_set(const CmafTrack& subtitles, bool is_default) {
    return set_start("text", "text/vtt", language_of(subtitles)) + track_descriptors(subtitles, is_default) +
           fmt::format(
               "      <Representation id=\"{}\" bandwidth=\"{:.0f}\">\n"
               "        <BaseURL>{}/{}</BaseURL>\n"
               "      </Representation>\n",
               subtitles.name, std::ceil(subtitles.bandwidth().average), folder_,
               subtitles.dash_text_name()) +
           set_end;
  }

 private:
  static constexpr const char* set_end = "    </AdaptationSet>\n";

  static std::string language_of(const CmafTrack& one) {
    return one.language().empty() ? "" : fmt::format(R"( lang="{}")", one.language());
  }

  std::string set_start(const char* kind, const char* media_type, const std::string& attributes) {
    return fmt::format("    <AdaptationSet id=\"{}\" contentType=\"{}\" mimeType=\"{}\"{}>\n", sets_++, kind,
                       media_type, attributes);
  }

  /// This rounds as the muxer does, so that the timeline has the very times that the segments have.
  static std::int64_t in_ticks(Time time, const CmafTrack& one) {
    return av_rescale_q(time.count(), nanosecond, {1, static_cast<int>(one.timescale)});
  }

  [[nodiscard]] std::string timeline(const CmafTrack& one) const {
    const auto start_of = [&](std::size_t index) {
      const MediaSegment& last = one.segments.back();
      return in_ticks(
          (index < one.segments.size() ? first_shown_in(one.segments[index]) : last.start + last.length) -
              zero_,
          one);
    };
    const auto length_of = [&](std::size_t index) {
      return std::max<std::int64_t>(start_of(index + 1) - start_of(index), 1);
    };
    std::string text;
    for (std::size_t first = 0, end = 0; first < one.segments.size(); first = end) {
      while (end < one.segments.size() && length_of(end) == length_of(first)) {
        ++end;
      }
      text += fmt::format("            <S{} d=\"{}\"{}/>\n",
                          first == 0 ? fmt::format(R"( t="{}")", start_of(0)) : "", length_of(first),
                          end - first > 1 ? fmt::format(R"( r="{}")", end - first - 1) : "");
    }
    return text;
  }

  [[nodiscard]] std::string representation(const CmafTrack& one, const std::string& attributes) const {
    return fmt::format(
        R"(      <Representation id="{0}" codecs="{1}" bandwidth="{2:.0f}"{3}>
        <SegmentTemplate timescale="{4}" presentationTimeOffset="{5}" startNumber="1"
            initialization="{6}/{7}" media="{6}/{0}-$Number%05d$.m4s">
          <SegmentTimeline>
{8}          </SegmentTimeline>
        </SegmentTemplate>
      </Representation>
)",
        one.name, one.codec, std::ceil(one.bandwidth().peak), attributes, one.timescale,
        in_ticks(period_start_, one), folder_, one.init_name(), timeline(one));
  }

  Time zero_;
  Time period_start_;
  std::string folder_;
  unsigned sets_ = 0;
};

/// Shifts `HH:MM:SS.mmm`, whose hours may be left out.
std::string earlier_cue_time(std::string_view time, std::chrono::milliseconds shift) {
  std::int64_t whole = 0;
  std::int64_t field = 0;
  for (const char letter : time) {
    if (letter == ':' || letter == '.') {
      whole = whole * 60 + std::exchange(field, 0);
    } else {
      field = field * 10 + (letter - '0');
    }
  }
  return cue_time(std::max(std::chrono::milliseconds{whole * 1000 + field}, shift) - shift);
}

}  // namespace

std::chrono::milliseconds DashPresentation::period_start() const {
  Time start = Time::max();
  for (const CmafTrack& one : tracks) {
    const AVCodecParameters& codec = *one.track->codec;
    const Time first = first_shown_in(one.segments.front());
    if (one.track->is(AVMEDIA_TYPE_VIDEO)) {
      start = std::min(start, first);
    } else if (one.track->is(AVMEDIA_TYPE_AUDIO)) {
      // Copied audio from before the source's own start also counts as priming.
      const Time priming = time_of(codec.initial_padding, {1, codec.sample_rate}).value_or(Time{});
      start = std::min(start, std::max(first + priming, Time{}));
    }
  }
  // A time that is a whole millisecond can have lost a nanosecond on its way here.
  return std::chrono::floor<std::chrono::milliseconds>(
      std::max(start - zero + std::chrono::nanoseconds{10}, Time{}));
}

std::string manifest(const DashPresentation& presentation, const std::string& folder,
                     const std::string& comments) {
  MpdWriter writer{presentation, folder};
  std::string sets;
  bool aligned = true;
  for (const TrackGroup& group : video_groups(presentation.tracks)) {
    sets += writer.video_set(group);
    aligned =
        aligned && has_aligned_segments(group) && std::ranges::none_of(group, &CmafTrack::has_open_gops);
  }
  for (const AVMediaType type : {AVMEDIA_TYPE_AUDIO, AVMEDIA_TYPE_SUBTITLE}) {
    const TrackGroup group = tracks_of_type(presentation.tracks, type);
    for (const CmafTrack* one : group) {
      const bool is_default = one == default_track(group);
      sets +=
          type == AVMEDIA_TYPE_AUDIO ? writer.audio_set(*one, is_default) : writer.text_set(*one, is_default);
    }
  }
  // A bandwidth is that of the heaviest segment, so a buffer of the longest segment is enough for it.
  Time longest{};
  Time end = Time::min();
  for (const CmafTrack& one : presentation.tracks) {
    if (!one.track->is(AVMEDIA_TYPE_SUBTITLE)) {
      longest = std::max(longest, std::ranges::max(one.segments, {}, &MediaSegment::length).length);
      end = std::max(end, one.segments.back().start + one.segments.back().length);
    }
  }
  return fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" profiles="urn:mpeg:dash:profile:{}:2011" type="static"
    mediaPresentationDuration="PT{:.3f}S" minBufferTime="PT{:.3f}S">
{}  <Period id="0" start="PT0S">
{}  </Period>
</MPD>
)",
      // The live profile, which is the one for segment templates, has no place for the other kinds of ladder.
      aligned ? "isoff-live" : "full", in_seconds(end - presentation.zero - presentation.period_start()),
      in_seconds(longest), comments, sets);
}

std::string with_earlier_cues(std::string_view webvtt, std::chrono::milliseconds shift) {
  constexpr std::string_view arrow = " --> ";
  constexpr std::string_view time_letters = "0123456789:.";
  constexpr std::size_t longest_time = 18;
  std::string text;
  while (!webvtt.empty()) {
    std::string_view line = webvtt.substr(0, std::min(webvtt.find('\n'), webvtt.size() - 1) + 1);
    webvtt.remove_prefix(line.size());
    const auto take_time = [&] {
      const std::string_view time =
          line.substr(0, std::min(line.find_first_not_of(time_letters), longest_time));
      line.remove_prefix(time.size());
      return earlier_cue_time(time, shift);
    };
    if (const std::size_t end = line.find_first_not_of(time_letters);
        end > 0 && end <= longest_time && line.find(arrow) == end) {
      text += take_time().append(arrow);
      line.remove_prefix(arrow.size());
      text += take_time();
    }
    text += line;
  }
  return text;
}

}  // namespace tidepool::pipeline::dash
