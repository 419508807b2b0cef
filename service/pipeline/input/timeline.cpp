#include "service/pipeline/input/timeline.h"

#include <algorithm>

extern "C" {
#include <libavutil/avutil.h>
}

namespace tidepool::pipeline {

using namespace std::chrono_literals;

InputTimeline::InputTimeline(std::optional<Time> start, bool clock_jumps, std::optional<Time> length)
    : clock_jumps_(clock_jumps), length_(length) {
  if (start) {
    offset_ = -*start;
  }
}

bool InputTimeline::place(AVPacket& packet, AVRational base, bool continuous) {
  const std::optional<Time> shown = time_of(packet.pts, base);
  const std::optional<Time> decoded = time_of(packet.dts, base);
  const Time duration = std::max(time_of(packet.duration, base).value_or(0ns), 0ns);
  packet.duration = duration.count();
  packet.pts = packet.dts = AV_NOPTS_VALUE;
  if (!shown && !decoded) {
    return false;
  }
  const Time given = decoded ? *decoded : *shown;
  offset_ = offset_.value_or(-given);
  TrackClock& track = tracks_.try_emplace(packet.stream_index, TrackClock{*offset_}).first->second;
  const Time offset_before = track.offset;
  if (!continuous) {
    track.offset = *offset_;
  } else if (clock_jumps_) {
    follow(track, given, std::min(duration, max_pause));
  }
  packet.pts = shown ? (*shown + track.offset).count() : AV_NOPTS_VALUE;
  packet.dts = decoded ? (*decoded + track.offset).count() : AV_NOPTS_VALUE;
  return track.last && track.offset != offset_before;
}

void InputTimeline::bridge(int track, Time length) {
  if (const auto found = tracks_.find(track); found != tracks_.end() && found->second.last) {
    end_ = std::max(*end_, *found->second.last + length);
  }
}

void InputTimeline::skip_to(Time time) {
  // The end must not be overstated, because the timeline continues from it after the next jump.
  end_ = std::max(end_, std::optional{time - max_pause / 2});
}

bool InputTimeline::has_one_clock() const {
  return std::ranges::all_of(tracks_, [&](const auto& entry) {
    const TrackClock& track = entry.second;
    return !track.last || track.offset == offset_ || *track.last + max_pause < end_;
  });
}

void InputTimeline::follow(TrackClock& track, Time given, Time duration) {
  const auto fits = [&](Time offset) {
    const Time time = given + offset;
    return (!track.last || time >= *track.last - max_step_back) &&
           (!end_ || time <= *end_ + max_pause || time <= length_);
  };
  // After a long pause a track may have missed a jump, and its old offset could still fit by chance.
  const bool paused = track.last && given + track.offset > *track.last + max_pause;
  if (!fits(track.offset) || paused) {
    if (!fits(*offset_)) {
      offset_ = *end_ - given;
    }
    track.offset = *offset_;
  }
  track.last = given + track.offset;
  end_ = std::max(end_.value_or(*track.last), *track.last + duration);
}

}  // namespace tidepool::pipeline
