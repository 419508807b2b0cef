#pragma once

#include <map>
#include <vector>

#include "service/pipeline/libav/times.h"

namespace tidepool::pipeline {

/// The places where a demuxer met unreadable bytes. The key is a position as in `AVPacket::pos`. The value is
/// the number of bytes skipped there, or zero if the damage lasts until the next packet.
using DamageMap = std::map<std::int64_t, std::uint64_t>;

/// A part of the input that is missing from the output or damaged in it.
struct Loss {
  enum class Cause {
    /// The file ends early. `count` is the number of missing bytes, if known.
    truncated,
    /// `count` bytes could not be demuxed, or packets are missing from a broadcast.
    unreadable,
    /// `count` packets could not be decoded.
    undecodable,
    /// `count` pictures were decoded with error concealment. They are reported, but do not count as lost.
    concealed,
  };

  Cause cause = Cause::unreadable;
  /// The index of the track's stream, or -1 for the whole file.
  int track = -1;
  /// The lost range of the timeline. Its length is zero if no time is known to be missing.
  Span span;
  std::uint64_t count = 0;
  /// The loss extends to the end of the track.
  bool reaches_end = false;
};

/// Appends a loss. It is merged into the last entry if it directly follows that one, or if the list is full.
inline void add_loss(std::vector<Loss>& losses, const Loss& loss) {
  constexpr std::size_t max_places = 10'000;
  Loss* last = losses.empty() ? nullptr : &losses.back();
  const bool carries_on = last != nullptr && last->cause == loss.cause && last->track == loss.track &&
                          std::chrono::abs(loss.span.start - last->span.end) < std::chrono::milliseconds{2};
  if (carries_on || (losses.size() >= max_places && loss.cause != Loss::Cause::concealed)) {
    last->cause = loss.cause;
    last->span.end += loss.span.length();
    last->count += loss.count;
    last->reaches_end = loss.reaches_end;
  } else if (losses.size() < max_places) {
    losses.push_back(loss);
  }
}

}  // namespace tidepool::pipeline
