#pragma once

#include <deque>
#include <list>
#include <set>

#include "service/pipeline/input/containers/transport_filter.h"
#include "service/pipeline/input/demux/demuxer_memory.h"
#include "service/pipeline/input/demux/edit_list.h"

namespace tidepool::pipeline {

struct ReaderOptions {
  /// If this is set, the format is not detected.
  const InputFormat* format = nullptr;
  MemoryCeiling ceiling;
};

/// Demuxes a file with libavformat, and works around its faults with edit lists, PCM in MP4, attachments, and
/// broadcasts that change their tracks.
class ContainerReader {
 public:
  /// Reads the header. `file` must outlive the reader. `name` is used in messages.
  [[nodiscard]] static Result<std::unique_ptr<ContainerReader>> open(Source& file, const std::string& name,
                                                                     const std::stop_token& stop,
                                                                     const ReaderOptions& options);
  /// Public only for `std::make_unique`; call `open` instead.
  ContainerReader(Source& file, const InputFormat& format, std::string name, std::stop_token stop,
                  MemoryCeiling ceiling);

  /// Reads ahead to find the stream parameters that the header omits. It decodes no H.264, HEVC, VP9 or AV1.
  /// If the header declares a picture size that is too large, it fails before decoding anything.
  [[nodiscard]] Result<> analyze();

  /// Selects the broadcast program that holds the video, or else the first audio track. Only one can be used,
  /// because each program has its own clock.
  void choose_program(const MediaInfo& input);
  [[nodiscard]] bool is_in_program(const AVStream& stream) const;
  /// Returns the index of the first stream of the track that `stream` belongs to. In a broadcast, a track
  /// continues in a new stream when its codec changes.
  [[nodiscard]] int track_of(const AVStream& stream) const;

  /// Returns the next packet, timed in its stream's time base, or null at the end. Unreadable parts are
  /// skipped.
  [[nodiscard]] Result<Packet> next();
  /// Returns the packet that is `index` places after the next one without removing it, or null past the end.
  [[nodiscard]] Result<AVPacket*> peek(std::size_t index);
  /// Seeks to the last keyframe at or before `time`, which counts from `start()`. `stream` selects whose
  /// keyframes count; -1 means any. Returns whether the seek succeeded. If it fails in an indexed format, the
  /// read position does not change.
  bool seek(int stream, Time time);
  /// Continues at the packet at `position` in a transport or program stream. Returns whether that succeeded.
  [[nodiscard]] Result<bool> seek_to_byte(std::uint64_t position);
  /// Returns a time, up to `time`, such that a seek to it misses no subtitle that is on screen at `time` or
  /// later. Returns nothing if the file's index cannot tell.
  [[nodiscard]] std::optional<Time> start_of_cues_at(Time time) const;
  /// The damaged ranges that were skipped. The caller may remove entries.
  [[nodiscard]] DamageMap& damage() { return damage_; }
  /// See `TransportFilter::take_continuity_error`. It is always false for other formats.
  [[nodiscard]] bool take_continuity_error(const AVStream& stream, std::int64_t position) {
    return transport_ && transport_->take_continuity_error(stream.id, position);
  }
  /// The read position in the file.
  [[nodiscard]] Bytes position() const;
  /// Where a packet that was just read lies in the file. In a transport stream this is an estimate.
  [[nodiscard]] std::uint64_t file_position_of(const AVPacket& packet) const {
    return transport_ ? transport_->source_position_of(packet.pos) : static_cast<std::uint64_t>(packet.pos);
  }

  [[nodiscard]] const InputFormat& format() const { return format_; }
  [[nodiscard]] const ContainerHeader& header() const { return header_; }
  [[nodiscard]] const TrackHeader& header_of(const AVStream& stream) const;
  [[nodiscard]] const MemoryCeiling& ceiling() const { return ceiling_; }
  [[nodiscard]] ByteReader bytes() const { return {file_, stop_}; }
  [[nodiscard]] AVFormatContext& context() const { return demuxer_.context(); }
  /// Reading a packet can add streams.
  [[nodiscard]] std::span<AVStream* const> streams() const { return demuxer_.streams(); }
  [[nodiscard]] bool has_video() const;
  /// Opens a second reader on the file.
  [[nodiscard]] Result<std::unique_ptr<ContainerReader>> reopen() const {
    return open(file_, name_, stop_, {&format_});
  }
  /// Opens a second demuxer on the file, with random access.
  [[nodiscard]] Result<std::unique_ptr<Demuxer>> open_second_demuxer(const AvOptions& options = {});

  /// The earliest video or audio timestamp, which a player displays as zero.
  [[nodiscard]] std::optional<Time> start() const;
  /// libavformat's duration after `analyze`, corrected for edit lists and a late start. It may be an
  /// estimate.
  [[nodiscard]] std::optional<Time> reported_length() const;
  /// The duration that the header declares, or nothing if libavformat could only estimate it.
  [[nodiscard]] std::optional<Time> declared_length() const;
  /// Returns null unless the stream is read through an `EditListPlayer`.
  [[nodiscard]] const EditListPlayer* player_of(const AVStream& stream) const;

 private:
  [[nodiscard]] Result<> open_demuxer();
  [[nodiscard]] Result<> start_players();
  [[nodiscard]] Result<> find_start_of_video();
  void limit_packets();
  [[nodiscard]] Result<Packet> play();
  void restore_first_keyframe(AVPacket& packet) const;

  Source& file_;
  const InputFormat& format_;
  const std::string name_;
  const std::stop_token stop_;
  const MemoryCeiling ceiling_;
  const ContainerHeader header_;
  DamageMap damage_;
  PatchedSource patched_;
  std::unique_ptr<TransportFilter> transport_;
  Demuxer demuxer_;
  std::list<EditListPlayer> players_;
  const AVProgram* program_ = nullptr;
  /// The tracks that `program_` listed when it was chosen.
  std::set<int> program_tracks_;
  std::deque<Packet> read_ahead_;
  std::int64_t last_position_ = 0;
};

}  // namespace tidepool::pipeline
