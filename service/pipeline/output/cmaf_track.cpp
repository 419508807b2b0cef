#include "service/pipeline/output/cmaf_track.h"

#include <algorithm>

#include <fmt/format.h>
#include <gst/tag/tag.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::pipeline {

using namespace std::chrono_literals;

std::string CmafTrack::segment_name(std::size_t index) const {
  return track->is(AVMEDIA_TYPE_SUBTITLE) ? name + ".vtt" : fmt::format("{}-{:05}.m4s", name, index + 1);
}

Bandwidth CmafTrack::bandwidth() const {
  const auto rate = [](const MediaSegment& span) {
    return 8 * static_cast<double>(span.size.count()) / in_seconds(std::max<Time>(span.length, 1ms));
  };
  const auto joined = [](const MediaSegment& a, const MediaSegment& b) {
    return MediaSegment{.length = a.length + b.length, .size = a.size + b.size};
  };
  Bandwidth rates;
  MediaSegment all{};
  MediaSegment before{};
  for (const MediaSegment& segment : segments) {
    // A very short segment, such as one last keyframe, would overstate the rate that a player must sustain.
    rates.peak = std::max(rates.peak, rate(segment.length < 500ms ? joined(before, segment) : segment));
    all = joined(all, segment);
    before = segment;
  }
  rates.average = rate(all);
  return rates;
}

bool CmafTrack::has_open_gops() const {
  return std::ranges::any_of(segments, [](const MediaSegment& segment) { return segment.lead > Time{}; });
}

std::string CmafTrack::language() const {
  constexpr std::size_t longest_tag = 35;
  const std::string& tag = track->language;
  if (tag == "und" || tag.size() > longest_tag ||
      !std::ranges::all_of(tag, [](char letter) { return g_ascii_isalnum(letter) || letter == '-'; })) {
    return "";
  }
  const char* code = tag.size() == 3 ? gst_tag_get_language_code_iso_639_1(tag.c_str()) : nullptr;
  return code == nullptr ? tag : code;
}

std::string CmafTrack::title() const {
  constexpr int most_letters = 200;
  const std::string valid = gst::take_string(g_utf8_make_valid(track->title.c_str(), -1));
  std::string safe;
  const char* next = valid.c_str();
  for (int letters = 0; *next != '\0' && letters < most_letters; ++letters) {
    const char* start = std::exchange(next, g_utf8_next_char(next));
    const gunichar letter = g_utf8_get_char(start);
    const GUnicodeType type = g_unichar_type(letter);
    // XML forbids the last two.
    const bool harmful = type == G_UNICODE_CONTROL || type == G_UNICODE_LINE_SEPARATOR ||
                         type == G_UNICODE_PARAGRAPH_SEPARATOR || letter == 0xfffe || letter == 0xffff;
    safe += harmful ? std::string_view{" "} : std::string_view{start, next};
  }
  return safe;
}

std::vector<const CmafTrack*> tracks_of_type(std::span<const CmafTrack> tracks, AVMediaType type) {
  std::vector<const CmafTrack*> found;
  for (const CmafTrack& one : tracks) {
    if (one.track->is(type)) {
      found.push_back(&one);
    }
  }
  return found;
}

const CmafTrack* default_track(const std::vector<const CmafTrack*>& group) {
  const auto rank = [](const CmafTrack* one) {
    const int roles = AV_DISPOSITION_HEARING_IMPAIRED | AV_DISPOSITION_CAPTIONS |
                      AV_DISPOSITION_VISUAL_IMPAIRED | AV_DISPOSITION_DESCRIPTIONS | AV_DISPOSITION_COMMENT |
                      (one->track->is(AVMEDIA_TYPE_SUBTITLE) ? AV_DISPOSITION_FORCED : 0);
    return std::pair{one->is_marked(AV_DISPOSITION_DEFAULT), !one->is_marked(roles)};
  };
  const auto best = std::ranges::max_element(group, {}, rank);
  return best != group.end() && ((*best)->track->is(AVMEDIA_TYPE_AUDIO) || rank(*best).first) ? *best
                                                                                              : nullptr;
}

}  // namespace tidepool::pipeline
