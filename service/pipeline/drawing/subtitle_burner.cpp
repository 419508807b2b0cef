#include "service/pipeline/drawing/subtitle_burner.h"

#include <algorithm>

#include <fmt/format.h>

namespace tidepool::pipeline {

Result<std::vector<codecs::Sprite>> SubtitleBurner::sprites_at(std::size_t view, Time time) {
  const AvLog log;
  const std::scoped_lock lock{mutex_};
  // Containers round the times of cues and frames to milliseconds, and a frame must not miss its cue by that.
  const Time rounded = std::chrono::round<std::chrono::milliseconds>(time);
  return read_past_locked(rounded).and_then([&] { return draw(view, rounded); });
}

/// Reads until two cues in a row are still to come. With only one, a damaged timestamp would hold back all of
/// the cues after it.
Result<> SubtitleBurner::read_past_locked(Time time) {
  while (std::ranges::min(last_starts_) <= time) {
    Result<std::optional<DecodedCue>> cue = cues_.next();
    if (!cue) {
      return fail(std::move(cue.error()));
    }
    if (cues_.misencoded_at() && !allow_damaged_) {
      return fail(misencoded_cue_error(name_, *cues_.misencoded_at()));
    }
    if (!*cue) {
      last_starts_.fill(Time::max());
      break;
    }
    Span& shown = (*cue)->shown;
    shown = {std::chrono::round<std::chrono::milliseconds>(shown.start),
             std::chrono::round<std::chrono::milliseconds>(shown.end)};
    last_starts_ = {last_starts_.back(), shown.start};
    if (Result<> taken = take(std::move(**cue), time); !taken) {
      return taken;
    }
  }
  return {};
}

Result<std::vector<Warning>> SubtitleBurner::conclude() {
  const std::scoped_lock lock{mutex_};
  std::vector<Warning> all = warnings();
  if (cues_.undecodable() == 0) {
    return all;
  }
  if (cues_.decoded() == 0 && !allow_damaged_) {
    return fail(errc::input_corrupt, fmt::format("not one of the subtitles in '{}' could be decoded", name_));
  }
  all.push_back({warning::decode_errors,
                 fmt::format("{} of the subtitles in '{}' could not be decoded, and are not burned in",
                             cues_.undecodable(), name_)});
  return all;
}

}  // namespace tidepool::pipeline
