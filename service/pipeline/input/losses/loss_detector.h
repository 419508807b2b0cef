#pragma once

#include "service/pipeline/input/demux/container_reader.h"
#include "service/pipeline/input/loss.h"

namespace tidepool::pipeline {

/// Finds what is missing from a file by comparing the packets that are read with what the container declares.
/// A gap in a track's timestamps is a loss only if there is evidence of damage at the same place. This class
/// has the rules for all formats, and a subclass in this folder adds those for one format.
class LossDetector {
 public:
  /// The reader must outlive the detector, and `ContainerReader::analyze` must have been called.
  [[nodiscard]] static std::unique_ptr<LossDetector> create(ContainerReader& reader);
  explicit LossDetector(ContainerReader& reader) : reader_(reader) {}
  virtual ~LossDetector() = default;

  /// Takes each video or audio packet, with the file's timestamps and the index of its track. Returns the
  /// length of the gap before the packet if damage explains that gap, and otherwise zero.
  [[nodiscard]] Time take(const AVStream& stream, const AVPacket& packet);
  /// Takes the same packet again after it has been placed on the timeline.
  void note_placed(const AVPacket& packet);

  /// Returns the losses in the part that was read, followed by `decoder_losses`. If the file was read to its
  /// end, a missing end is included.
  [[nodiscard]] virtual std::vector<Loss> losses(bool read_to_end,
                                                 std::span<const Loss> decoder_losses) const;

 protected:
  /// A declared duration may be wrong by this much, because it is rounded or includes a codec's delay.
  static constexpr Time length_precision = std::chrono::milliseconds{500};
  /// A gap shorter than `min_gap` is timestamp jitter, and one longer than `max_dropout` is a timestamp jump.
  static constexpr Time min_gap = std::chrono::milliseconds{100};
  static constexpr Time max_dropout = std::chrono::minutes{10};
  /// Parsers and the Ogg demuxer time the first packets after damage as if nothing were missing, so the gap
  /// can appear this many packets late.
  static constexpr int max_late_packets = 3;

  struct TrackReadState {
    /// The file position of the track's last packet, and the last position that differed from it.
    std::int64_t position = -1;
    std::int64_t earlier_position = -1;
    /// The end time of the track's packets so far, in the file's timestamps and on the timeline.
    std::optional<Time> end_in_file;
    Time end{};
    /// The size of the last damage, and for how many more packets a gap is attributed to it.
    std::uint64_t damaged_bytes = 0;
    int packets_near_damage = 0;
  };

  /// A packet that is being examined, with the state of its track before it.
  struct PacketStep {
    const AVStream& stream;
    const AVPacket& packet;
    const TrackReadState& track;
    /// The time from the end of the track's previous packet to this one. It is negative for an overlap.
    Time gap;
    /// Where the gap starts on the timeline.
    Time gap_start;

    /// Whether this packet and the track's previous one both have a file position.
    [[nodiscard]] bool has_positions() const { return track.position >= 0 && packet.pos >= 0; }
    /// Whether the gap is long enough to hold a packet like this one.
    [[nodiscard]] bool skips_a_frame() const;
    [[nodiscard]] Loss gap_as_loss() const {
      return {Loss::Cause::unreadable, packet.stream_index, {gap_start, gap_start + gap}};
    }
  };

  /// Looks for damage before the packet that the demuxer skipped without reporting it.
  virtual void inspect(const PacketStep& /*step*/) {}
  /// Called unless damaged bytes explain the gap before a packet. Returns whether frames are missing anyway.
  [[nodiscard]] virtual bool check_dropout(const PacketStep& step);
  /// Appends the losses that are found from the file's structure after reading, and not from its packets.
  virtual void add_structural_losses(std::vector<Loss>& /*losses*/, bool /*read_to_end*/) const {}
  /// Estimates the time lost to `bytes` of damage before the first packet.
  [[nodiscard]] virtual Time leading_loss_length(std::uint64_t bytes) const;
  /// Counts the bytes after the last packet that should have been packets.
  [[nodiscard]] virtual std::uint64_t unreadable_tail() const;
  /// Estimates the time lost after the last packet, where the file is `missing` bytes too short and ends in
  /// `tail` unreadable bytes. Returns nothing if the tail turns out to be harmless.
  [[nodiscard]] virtual std::optional<Time> missing_end_length(std::uint64_t missing,
                                                               std::uint64_t tail) const;

  /// The duration of that many bytes at the average bitrate so far.
  [[nodiscard]] Time typical_length_of(std::uint64_t bytes) const;
  /// The end time of all packets so far on the timeline.
  [[nodiscard]] Time end_time() const { return covered_ ? covered_->end : Time{}; }
  /// The number of bytes in the file after the last packet.
  [[nodiscard]] Bytes bytes_after_packets() const;
  /// Adds up the damage at positions greater than `after`, up to and including `up_to`.
  [[nodiscard]] static std::uint64_t damaged_bytes(const DamageMap& damage, std::int64_t after = -1,
                                                   std::int64_t up_to = INT64_MAX);

  ContainerReader& reader_;
  std::map<int, TrackReadState> tracks_;
  /// The damage that reading has passed, with its size.
  DamageMap passed_damage_;
  std::vector<Loss> losses_;
  /// The file position after the packets so far, and their number and total size.
  std::int64_t end_position_ = 0;
  std::uint64_t packets_ = 0;
  std::uint64_t packet_bytes_ = 0;

 private:
  void collect_damage(const AVPacket& packet);
  [[nodiscard]] Time lost_to_damage(const PacketStep& step, TrackReadState& track);
  /// The longest duration that so many bytes could have, given that the bitrate may be far lower elsewhere.
  [[nodiscard]] Time max_length_of(std::uint64_t bytes) const;
  void add_missing_end(std::vector<Loss>& losses) const;

  /// The first packet's timestamp in the file, and the damaged bytes before that packet.
  std::optional<Time> first_time_;
  std::uint64_t leading_damage_ = 0;
  /// The range of the timeline that the packets so far cover.
  std::optional<Span> covered_;
  bool last_packet_truncated_ = false;
};

[[nodiscard]] std::unique_ptr<LossDetector> elementary_loss_detector(ContainerReader& reader);
[[nodiscard]] std::unique_ptr<LossDetector> mp4_loss_detector(ContainerReader& reader);

}  // namespace tidepool::pipeline
