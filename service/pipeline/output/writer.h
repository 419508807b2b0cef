#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include <tidepool/pipeline/run.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/output/packet_queue.h"
#include "service/pipeline/output/target.h"
#include "service/pipeline/spec/container.h"

namespace tidepool::pipeline {

/// The most that waits in memory for a track that lags. The rest waits on the disk.
inline constexpr Bytes interleaving_bytes = mib(2);

/// Merges the tracks of one output by time. No track is ever held up by another, so none can stall it.
/// Thread-safe once the tracks are added. After a failure, every call fails in the same way.
class Writer {
 public:
  /// Is told about how many more bytes the output is to have, before they are written. Its error ends the
  /// writing.
  using OnGrowth = std::function<Result<>(Bytes)>;

  /// The destination must outlive the writer.
  Writer(std::unique_ptr<Target> target, const Destination& destination, std::uint32_t index,
         OnGrowth on_growth);

  /// What a track has been given.
  struct Count {
    std::uint64_t packets = 0;
    Time end{};
  };

  /// One track's way in. The writer must outlive it.
  class Port {
   public:
    /// The packet has both times, in nanoseconds. A video track's first comes with its encoder's caps.
    [[nodiscard]] Result<> write(Packet packet, const GstCaps* caps = nullptr) const {
      return writer_->write(track_, std::move(packet), caps);
    }
    [[nodiscard]] Result<> end() const { return writer_->write(track_, nullptr, nullptr); }

    [[nodiscard]] Count count() const;
    /// Once the track has ended: whether its frames have closed captions.
    [[nodiscard]] bool has_captions() const { return !writer_->tracks_[track_].caption_services.empty(); }
    /// For messages: the output's path, and a JSON pointer to one of its settings.
    [[nodiscard]] std::string shown_path() const { return writer_->destination_.shown_path(); }
    [[nodiscard]] std::string field(std::string_view name) const {
      return output_field(name, writer_->place_.output);
    }

   private:
    friend Writer;
    Port(Writer* writer, std::size_t track) : writer_(writer), track_(track) {}

    Writer* writer_;
    std::size_t track_;
  };

  [[nodiscard]] const Container& container() const { return *container_of(destination_.path()); }
  [[nodiscard]] Port add(OutputTrack track);
  void set_labels(Labels labels) { labels_ = std::move(labels); }

  /// Once every track has ended. Fails unless each video track was given `frames`.
  [[nodiscard]] Result<Report::File> finish(std::uint64_t frames);
  [[nodiscard]] Result<Staged> stage();

 private:
  struct Line {
    explicit Line(const Destination& destination) : waiting(destination) {}

    PacketQueue waiting;
    /// These two are read without the lock, which is held while the disk is written.
    std::atomic<std::uint64_t> packets = 0;
    std::atomic<Time> end{};
    bool ended = false;
  };

  [[nodiscard]] Result<> write(std::size_t track, Packet packet, const GstCaps* caps);
  [[nodiscard]] Result<> queue_locked(std::size_t track, Packet packet, const GstCaps* caps);
  [[nodiscard]] Result<> grow(Bytes bytes) const { return on_growth_ ? on_growth_(bytes) : Result<>{}; }
  [[nodiscard]] Result<> pass_on_locked();
  [[nodiscard]] Result<> write_first_locked();
  [[nodiscard]] bool knows_next_locked() const;
  [[nodiscard]] Time zero_locked() const;

  const Destination& destination_;
  const Place place_;
  const OnGrowth on_growth_;
  Labels labels_;
  std::mutex mutex_;
  std::vector<OutputTrack> tracks_;
  std::deque<Line> lines_;

  std::optional<Time> zero_;
  Result<> state_;
  std::unique_ptr<Target> target_;
};

}  // namespace tidepool::pipeline
