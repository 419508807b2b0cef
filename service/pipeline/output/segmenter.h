#pragma once

#include "service/pipeline/output/muxer.h"
#include "service/pipeline/output/playlists.h"
#include "service/pipeline/output/segment_folder.h"

namespace tidepool::pipeline::hls {

inline constexpr Time usual_segment_length = std::chrono::seconds{6};
/// The muxer holds a fragment in memory, so a segment that is larger than this has several.
inline constexpr Bytes fragment_bytes = kib(512);

/// Cuts one track into fragmented MP4 segments, or writes it as one of WebVTT. They stay in one file without
/// a name until the end, so that a crash leaves nothing behind.
class Segmenter {
 public:
  /// A segment of video ends at the first keyframe that is at least `shortest` into it.
  Segmenter(StagedFile file, const OutputTrack& track, Time shortest, const std::stop_token& stop);

  [[nodiscard]] Result<> begin(Time zero);
  [[nodiscard]] Result<> write(Packet packet);
  [[nodiscard]] Result<> finish();

  /// When the last packet ends; empty if there was none.
  [[nodiscard]] std::optional<Time> end() const { return end_; }
  [[nodiscard]] const std::vector<Time>& cuts() const { return cuts_; }

  /// Writes the finished track's segments. Subtitles are made to last until `output_end`.
  [[nodiscard]] Result<HlsVariant> store(SegmentFolder& folder, std::string name, Time output_end) const;

 private:
  [[nodiscard]] Result<> flush();
  [[nodiscard]] bool begins_segment(const AVPacket& packet) const;

  StagedFile file_;
  const OutputTrack& track_;
  Time shortest_;
  Muxer muxer_;
  Time zero_{};
  /// Takes off the headers that AAC has in a transport stream, which the muxer of fragments does not.
  AvOwned<AVBSFContext> unframer_;
  bool refused_any_ = false;
  /// A fragment must state its last sample's length, which only the next packet tells.
  Packet held_;
  Bytes unflushed_;
  Bytes flushed_;
  /// For each segment, the time and the place in the file at which it starts.
  std::vector<Time> cuts_;
  std::vector<Bytes> offsets_;
  std::optional<Time> end_;
};

}  // namespace tidepool::pipeline::hls
