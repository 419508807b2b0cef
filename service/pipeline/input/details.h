#pragma once

#include <map>
#include <set>
#include <vector>

#include <tidepool/pipeline/media.h>

#include "service/pipeline/input/attachment.h"
#include "service/pipeline/input/demuxer_memory.h"

namespace tidepool::pipeline {

/// What the probe learns of a file for planning and running its jobs, beyond what `MediaInfo` shows.
struct InputDetails {
  /// As `Source::version` gave it.
  std::string version;
  DemuxerMemory memory;
  /// What the demuxer allocates at its first seek.
  Bytes seek_memory;
  /// A seek lands on a keyframe.
  bool indexed = false;
  /// The demuxer keeps an index entry for every packet that it has read.
  bool unbounded_index = false;

  /// Generous estimates of how long the timeline is, and of how much of it has packets.
  std::chrono::nanoseconds span{};
  std::chrono::nanoseconds content{};
  /// For each stream of picture or sound, about the most packets that it has, in all and in one second.
  struct Packets {
    double count = 0;
    double rate = 0;
  };
  std::map<std::uint32_t, Packets> packets;
  /// As `count_frames` gave it.
  std::optional<std::uint32_t> most_frames;

  std::vector<Attachment> attachments;
  /// libavformat's disposition flags for each stream, which state roles such as commentary.
  std::map<std::uint32_t, int> dispositions;
  /// The subtitle streams whose cues are positions that a camera logged.
  std::set<std::uint32_t> telemetry;
  /// The audio streams whose channels are ambisonic.
  std::set<std::uint32_t> ambisonic;
  /// The codec of an audio track that has packets, none of which can be decoded; otherwise empty.
  std::string undecodable_audio;
  /// That of the first frame, as `HH:MM:SS:FF`; empty if there is none.
  std::string timecode;
};

/// The defaults for a file that no probe has described.
[[nodiscard]] inline const InputDetails& details_of(const MediaInfo& input) {
  static const InputDetails unknown;
  return input.details ? *input.details : unknown;
}

}  // namespace tidepool::pipeline
