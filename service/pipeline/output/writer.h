#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include <tidepool/pipeline/run.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/output/packet_queue.h"
#include "service/pipeline/output/target.h"

namespace tidepool::pipeline {

/// The most packet data that waits in memory for a track that lags. The rest waits on the disk.
inline constexpr Bytes interleaving_bytes = mib(2);

/// Interleaves the tracks of one output by time. A write never waits for another track, so a slow track
/// cannot stall the rest. Thread-safe once the tracks are added. After a failure, every call fails in the
/// same way.
class OutputWriter {
 public:
  /// Called before the output grows by about so many bytes. An error stops the writing.
  using OnGrowth = std::function<Result<>(Bytes)>;

  /// The destination must outlive the writer.
  OutputWriter(std::unique_ptr<OutputTarget> target, const Destination& destination, OnGrowth on_growth);

  /// How much has been written to a track.
  struct TrackProgress {
    std::uint64_t packets = 0;
    Time end{};
  };

  /// A handle for writing one track. The writer must outlive it.
  class Port {
   public:
    /// The packet has a PTS and a DTS, in nanoseconds. An encoded video's first packet comes with its
    /// encoder's caps.
    [[nodiscard]] Result<> write(Packet packet, const GstCaps* caps = nullptr) const {
      return writer_->write(track_, std::move(packet), caps);
    }
    /// Completes the description of the track. Call it before the first `write`.
    void describe(const std::function<void(OutputTrack&)>& complete) const;
    /// Sets what `finish` reports, for a poster, or for a copy in which not every packet is a frame that is
    /// shown.
    void report(std::uint64_t frames, std::optional<Time> start) const {
      writer_->queues_[track_].frames = frames;
      writer_->start_ = start;
    }
    [[nodiscard]] Result<> end() const { return writer_->write(track_, nullptr, nullptr); }
    /// Sets how many packets `finish` requires of this track. A video track must be given a count.
    void expect(std::uint64_t packets) const { writer_->queues_[track_].expected = packets; }

    [[nodiscard]] TrackProgress progress() const;
    /// Once the track has ended: whether its frames have closed captions.
    [[nodiscard]] bool has_captions() const { return !writer_->tracks_[track_].caption_services.empty(); }
    /// For messages: the output's path, and a JSON pointer to one of its settings.
    [[nodiscard]] std::string shown_path() const { return writer_->destination_.shown_path(); }
    [[nodiscard]] std::string field(std::string_view name) const {
      return output_field(name, writer_->destination_.index);
    }

   private:
    friend OutputWriter;
    Port(OutputWriter* writer, std::size_t track) : writer_(writer), track_(track) {}

    OutputWriter* writer_;
    std::size_t track_;
  };

  [[nodiscard]] const Container& container() const { return *container_of(destination_.location.text()); }
  [[nodiscard]] const Destination& destination() const { return destination_; }
  [[nodiscard]] Port add(OutputTrack track);
  void set_metadata(FileMetadata metadata) { metadata_ = std::move(metadata); }
  /// Leaves out the tags, the chapters and the titles of the tracks. Call it after `add` and `set_metadata`.
  void drop_tags();

  /// Call it once every track has ended. It fails unless each track has its own expected count of packets.
  [[nodiscard]] Result<Report::File> finish();
  [[nodiscard]] Result<ReceiptEntry> stage();

 private:
  struct TrackQueue {
    explicit TrackQueue(const Destination& destination) : waiting(destination) {}

    PacketQueue waiting;
    /// These two are read without the lock, which is held while the disk is written.
    std::atomic<std::uint64_t> packets = 0;
    std::atomic<Time> end{};
    bool ended = false;
    std::optional<std::uint64_t> expected;
    std::optional<std::uint64_t> frames;
  };

  [[nodiscard]] Result<> write(std::size_t track, Packet packet, const GstCaps* caps);
  [[nodiscard]] Result<> queue_locked(std::size_t track, Packet packet, const GstCaps* caps);
  [[nodiscard]] Result<> grow(Bytes bytes) const { return on_growth_ ? on_growth_(bytes) : Result<>{}; }
  [[nodiscard]] Result<> drain_locked();
  [[nodiscard]] Result<> write_first_locked();
  [[nodiscard]] bool can_write_next_locked() const;
  [[nodiscard]] Time start_time_locked() const;

  const Destination& destination_;
  const OnGrowth on_growth_;
  FileMetadata metadata_;
  std::mutex mutex_;
  std::vector<OutputTrack> tracks_;
  std::deque<TrackQueue> queues_;

  std::optional<Time> zero_;
  std::optional<Time> start_;
  Result<> state_;
  std::unique_ptr<OutputTarget> target_;
};

}  // namespace tidepool::pipeline
