#pragma once

#include <vector>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/backends/video_chain.h"
#include "service/pipeline/input/coding.h"

namespace tidepool::pipeline {

/// The metadata and attachments that an output keeps from the input.
struct KeptMetadata {
  Projection projection;
  bool timecode = false;
  /// Whether the attached fonts are kept, which ASS subtitles need.
  bool fonts = false;
  /// Whether the tags, the chapters and the tracks' titles are kept.
  bool tags = true;
};

/// A video that is copied: an output's video, or one rung of its ladder.
struct CopiedVideo {
  OutputIndex place;
  /// How many of the output's renditions come before it, without those that are dropped.
  std::size_t position = 0;
};

/// How an output gets its video.
enum class VideoOrigin { none, encoded, copied };

/// Decides what an output keeps, once its tracks are chosen. It adds a warning for each item that the output
/// cannot keep.
[[nodiscard]] KeptMetadata select_metadata(const Output& output, const EffectiveOutput& tracks,
                                           VideoOrigin video, const MediaInfo& input,
                                           std::vector<Warning>& warnings);

/// What becomes of each of the input's tracks. This is decided before an engine is chosen.
struct TrackSelection {
  /// The videos to encode, in the order of the outputs and of their renditions.
  std::vector<Rendition> renditions;
  /// The audio and subtitle tracks of each output.
  std::vector<EffectiveOutput> outputs;
  /// One for each output.
  std::vector<KeptMetadata> metadata;
  std::vector<Warning> warnings;
  /// The videos to copy, in the same order as `renditions`. They need no engine.
  std::vector<CopiedVideo> copies;
};

/// Adds the copies to `effective`, once the encoded videos are in it.
void describe_copies(const TrackSelection& selection, const Job& job, const MediaInfo& input,
                     Effective& effective);

/// The job must be valid. This reads no file.
[[nodiscard]] Result<TrackSelection> select_tracks(const Job& job, const MediaInfo& input);

}  // namespace tidepool::pipeline
