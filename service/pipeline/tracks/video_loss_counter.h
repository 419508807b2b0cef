#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "service/pipeline/input/loss.h"

namespace tidepool::pipeline {

/// Finds lost video by matching a decoder's output frames to its input packets, so it does not depend on the
/// decoder reporting errors. Thread-safe.
class VideoLossCounter {
 public:
  struct SentPacket {
    /// The presentation time, decoding time and duration on the timeline.
    Time shown{};
    Time decoded{};
    Time length{};
    bool keyframe = false;
    /// The keyframe is only a recovery point, so the decoder may output no frames until the picture is
    /// rebuilt.
    bool recovery_point = false;
    /// This is the first packet of an edit, or the first after a timestamp jump.
    bool discontinuous = false;
    /// False if the packet should give no frame: an edit list hides it, or it holds only headers, a hidden
    /// reference picture, or a marker that repeats the last frame.
    bool expected = true;
    /// The packet may be a single field, which gives one frame together with its neighbour.
    bool may_be_field = false;
    /// Set for a packet of a raw stream that is far larger than all earlier ones: the duration of its bytes
    /// at the stream's bitrate. If the packet does not decode cleanly, that much video counts as lost.
    Time length_by_size{};
  };

  /// `packs_frames` is for MPEG-4, which may pack a B-frame with the previous frame and store an empty packet
  /// in the B-frame's place.
  VideoLossCounter(int track, bool packs_frames) : track_(track), packs_frames_(packs_frames) {}

  /// Records a packet that is sent to the decoder, and returns its sequence number.
  [[nodiscard]] std::uint64_t sent(const SentPacket& packet);
  /// Records a decoded frame, with its packet's sequence number if known. Returns the next unused decoding
  /// time, which serves as the frame's presentation time if the container stores none.
  std::optional<Time> decoded(std::optional<std::uint64_t> number, bool concealed);

  /// Call this after the decoder has been drained.
  [[nodiscard]] std::vector<Loss> losses();
  /// Whether packets were skipped because they preceded the first keyframe.
  [[nodiscard]] bool began_between_keyframes() const;

 private:
  struct PendingPacket : SentPacket {
    bool has_frame = false;
    bool concealed = false;
  };

  void retire_oldest_locked();
  [[nodiscard]] bool is_lead_in_locked(const PendingPacket& entry);
  void close_run_locked(bool reaches_end);

  const int track_;
  const bool packs_frames_;
  mutable std::mutex mutex_;
  /// The packets that may still give a frame, and the sequence number of the first.
  std::deque<PendingPacket> waiting_;
  std::uint64_t first_number_ = 0;

  /// The sequence number of the first packet whose decoding time is unused.
  std::uint64_t next_time_ = 0;

  /// Summarises the packets retired since the start of the stream or the last discontinuity.
  struct StreamStart {
    unsigned keyframes = 0;
    Time first_keyframe{};
    bool at_recovery_point = false;
    std::uint64_t frames_since_keyframe = 0;
    /// The presentation time of the first decoded frame.
    std::optional<Time> first_frame;
  } stream_start_;
  bool previous_has_frame_ = false;
  /// A packed B-frame was output before the empty packet that holds its place.
  bool packed_frame_seen_ = false;
  bool skipped_lead_in_ = false;

  /// The current run of packets that gave no frame, the decoding time of its first packet, and its length.
  std::optional<Loss> run_;
  Time run_decoded_{};
  Time run_length_{};
  std::vector<Loss> losses_;
  std::vector<Loss> concealed_;
};

}  // namespace tidepool::pipeline
