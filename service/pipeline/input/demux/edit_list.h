#pragma once

#include <memory>

#include "service/pipeline/input/containers/container_header.h"
#include "service/pipeline/input/demux/demuxer.h"

namespace tidepool::pipeline {

/// Fails with `input_unsupported` if an edit changes the speed, or if there are too many edits.
[[nodiscard]] Result<> check_edits(const ContainerHeader& header);

/// Reads one track of an MP4 in the order of its edit list, and gives the packets their presentation times.
/// Pre-roll packets, which the decoder needs but must not show, get the discard flag. Audio is trimmed to the
/// sample.
class EditListPlayer {
 public:
  /// `demuxer` must be open with edit lists disabled, and `stream` describes the track. If `edits` is empty,
  /// the whole track is played. `tick` is the unit to which the edits' durations were rounded.
  EditListPlayer(std::unique_ptr<Demuxer> demuxer, const AVStream& stream, std::span<const EditEntry> edits,
                 Time tick);

  [[nodiscard]] int stream() const { return stream_.index; }
  /// From the start of the track's first non-empty edit to the end of its last.
  [[nodiscard]] Span extent() const { return extent_; }
  /// Maps a range of media time to the ranges in which the edits present it.
  [[nodiscard]] std::vector<Span> presentations_of(Span media) const;

  /// Returns the next packet without removing it, or null at the end.
  [[nodiscard]] Result<const AVPacket*> peek();
  [[nodiscard]] Packet take() { return std::move(next_); }
  /// Continues from the last keyframe at or before `time`.
  void seek(Time time);

 private:
  /// A non-empty edit, in the track's time base.
  struct EditSegment {
    std::int64_t media_start;
    std::int64_t media_end;
    /// Adding this to a media time gives the presentation time.
    std::int64_t shift;
  };

  [[nodiscard]] std::int64_t ticks(Time time) const;
  [[nodiscard]] Span span_of(std::int64_t start, std::int64_t end) const;
  [[nodiscard]] Result<Packet> first_packet_for(std::int64_t media_time);
  void present(AVPacket& packet, const EditSegment& segment) const;
  void cut_samples(AVPacket& packet, const EditSegment& segment) const;

  std::unique_ptr<Demuxer> demuxer_;
  const AVStream& stream_;
  std::int64_t rounding_;
  std::vector<EditSegment> segments_;
  Span extent_;
  std::size_t current_ = 0;
  /// The current segment's first packet has been read.
  bool entered_ = false;
  /// The presentation time of the last seek. Earlier packets are not needed.
  std::int64_t wanted_from_ = 0;
  Packet next_;
};

}  // namespace tidepool::pipeline
