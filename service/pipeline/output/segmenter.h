#pragma once

#include <functional>

#include "service/pipeline/output/cmaf_layout.h"
#include "service/pipeline/output/muxer.h"

namespace tidepool::pipeline {

/// The muxer holds a fragment in memory, so a segment that is larger than this is split into several
/// fragments.
inline constexpr Bytes fragment_bytes = kib(512);

struct MediaSegment {
  Time start;
  Time length;
  /// Where its bytes are in the segmenter's file.
  Bytes offset;
  Bytes size;
  /// How long before `start`, which is the time of its keyframe, its first frame is shown.
  Time lead{};
};

/// Cuts one track into CMAF segments, and reports each as soon as it is written. A subtitle track becomes one
/// WebVTT segment. It knows nothing of manifests or file names.
class Segmenter {
 public:
  /// An error stops the writing.
  using OnSegment = std::function<Result<>(const MediaSegment&)>;

  /// A video segment ends at the keyframe that is nearest to `length` into it. If the track has no
  /// `keyframe_spacing`, that is the first keyframe from `length` on. The track must outlive this.
  Segmenter(StagedFile file, const OutputTrack& track, Time length, OnSegment on_segment,
            const std::stop_token& stop);

  [[nodiscard]] Result<> begin(Time zero);
  [[nodiscard]] Result<> write(Packet packet);
  /// Writes the last segment, and verifies the track.
  [[nodiscard]] Result<> finish();

  [[nodiscard]] const UniqueFd& file() const { return file_.file(); }
  /// These three are valid for audio and video once the first segment has been reported. The codec string is
  /// that of RFC 6381.
  [[nodiscard]] std::string init_segment() const;
  [[nodiscard]] std::string codec_string() const;
  [[nodiscard]] std::uint32_t timescale() const;
  /// Tracks whose packets have the same times, in any order, have the same checksum.
  [[nodiscard]] std::uint64_t times_checksum() const { return times_checksum_; }
  /// When the last packet ends, or empty if there was none.
  [[nodiscard]] std::optional<Time> end() const { return end_; }

 private:
  [[nodiscard]] bool begins_segment(const AVPacket& packet) const;
  [[nodiscard]] Result<> flush_fragment();
  [[nodiscard]] Result<> end_segment(Time end);

  StagedFile file_;
  const OutputTrack& track_;
  Time shortest_;
  OnSegment on_segment_;
  Muxer muxer_;
  /// Removes the ADTS headers that AAC has in a transport stream, which the fragmenting muxer does not do.
  AvOwned<AVBSFContext> adts_filter_;
  bool dropped_any_ = false;
  /// A fragment must state its last sample's duration, which only the next packet tells.
  Packet held_;
  Bytes unflushed_;
  std::optional<Bytes> init_size_;
  /// The segment that is being written. Its size covers the fragments that have been flushed.
  MediaSegment current_{};
  Time first_start_{};
  std::optional<Time> end_;
  std::uint64_t times_checksum_ = 0;
};

}  // namespace tidepool::pipeline
