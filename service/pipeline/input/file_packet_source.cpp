#include "service/pipeline/input/file_packet_source.h"

#include <algorithm>
#include <atomic>

#include <fmt/format.h>

#include "service/pipeline/input/seek/read_plan.h"
#include "service/pipeline/input/seek/skipped_headers.h"

namespace tidepool::pipeline {
namespace {

/// Fails with `input_truncated` if so many bytes are missing that the job would fail after decoding the rest.
Result<> check_truncation(const ContainerReader& reader) {
  const Bytes size{reader.bytes().size()};
  const Bytes declared = reader.header().declared_size.value_or(size);
  // A job may never lose more than a tenth of its input.
  if (declared - size > declared / 10) {
    return fail(
        errc::input_truncated,
        fmt::format("the input is truncated: it has {} of {} bytes. Set allow_truncated to transcode what "
                    "there is",
                    size.count(), declared.count()),
        "/input");
  }
  return {};
}

class FilePacketSource final : public PacketSource {
 public:
  explicit FilePacketSource(std::unique_ptr<TimelineReader> reader)
      : reader_(std::move(reader)), container_(reader_->container()) {}

  [[nodiscard]] const InputFormat& format() const override { return container_.format(); }
  [[nodiscard]] const AVFormatContext& context() const override { return container_.context(); }
  [[nodiscard]] std::optional<Time> start() const override { return container_.start(); }
  [[nodiscard]] ReadPosition position() const override { return {packets_, fraction_.load()}; }
  [[nodiscard]] std::vector<Loss> losses(std::span<const Loss> decoder_losses) const override {
    return reader_->losses(decoder_losses);
  }

  Result<> prepare(const ReadScope& scope) override {
    video_track_ = scope.video_track;
    return plan_reading(*reader_, scope, packets_).map([&](ReadPlan plan) { plan_ = std::move(plan); });
  }

  Result<SourcePacket> next() override {
    Result<SourcePacket> read = follow_plan();
    for (; read && read->packet; read = follow_plan()) {
      note_position(*read->stream, *read->packet);
      // A cue from before a seek could stay on screen, because the one that ends it is not read.
      const bool is_stale_cue = is_subtitle(*read->stream) && !plan_.seeks.empty();
      if (!is_stale_cue && !skip_video(*read)) {
        return read;
      }
    }
    if (read && video_track_is_replaced()) {
      return fail(
          errc::input_unsupported,
          "another video track takes over midway, as where two unlike recordings are joined; transcode "
          "them apart",
          "/input");
    }
    return read;
  }

 private:
  /// The file positions of a video track's first and last packets.
  struct TrackExtent {
    std::int64_t first;
    std::int64_t last;
  };

  Result<SourcePacket> follow_plan() {
    if (plan_.seeks.empty() || reader_->packets() < plan_.seeks.front().after_packets) {
      return reader_->next();
    }
    const SeekPoint point = plan_.seeks.front().point;
    plan_.seeks.pop_front();
    return reader_->seek(point).and_then([&](bool sought) -> Result<SourcePacket> {
      return sought ? reader_->next() : fail(errc::internal, "a seek that was tried beforehand has failed");
    });
  }

  /// Returns whether to skip the packet. The first that is kept gets the headers of the skipped ones.
  bool skip_video(SourcePacket& read) {
    if (read.packet->stream_index != video_track_) {
      return false;
    }
    if (plan_.video_to_skip > 0) {
      --plan_.video_to_skip;
      skipped_headers_.collect(*read.packet, *read.stream->codecpar);
      return true;
    }
    skipped_headers_.move_to(read.packet, *read.stream->codecpar);
    return false;
  }

  void note_position(const AVStream& stream, const AVPacket& packet) {
    ++packets_;
    fraction_ = static_cast<double>(container_.position().count()) /
                static_cast<double>(reader_->input().size.count());
    if (is_video(stream) && packet.pos >= 0) {
      const TrackExtent first{packet.pos, packet.pos};
      video_extents_.try_emplace(packet.stream_index, first).first->second.last = packet.pos;
    }
  }

  /// Whether another video track lies wholly before or after the decoded one, whose output would then lack a
  /// part.
  [[nodiscard]] bool video_track_is_replaced() const {
    const auto used = video_extents_.find(video_track_);
    return used != video_extents_.end() && format().has(InputFormat::clock_jumps) &&
           std::ranges::any_of(video_extents_, [&](const auto& entry) {
             const TrackExtent& other = entry.second;
             return other.last > other.first &&
                    (other.first > used->second.last || other.last < used->second.first);
           });
  }

  const std::unique_ptr<TimelineReader> reader_;
  const ContainerReader& container_;
  std::map<int, TrackExtent> video_extents_;
  int video_track_ = -1;
  /// What remains of the plan.
  ReadPlan plan_;
  SkippedHeaders skipped_headers_;
  std::atomic<std::uint64_t> packets_ = 0;
  std::atomic<double> fraction_ = 0;
};

}  // namespace

Result<std::unique_ptr<PacketSource>> open_file_packets(Source& file, const std::string& name,
                                                        const MediaInfo& input, bool allow_truncated,
                                                        const std::stop_token& stop) {
  return TimelineReader::create(ContainerReader::open(file, name, stop, {}), input)
      .and_then([&](std::unique_ptr<TimelineReader> reader) {
        return (allow_truncated ? Result<>{} : check_truncation(reader->container()))
            .map([&]() -> std::unique_ptr<PacketSource> {
              return std::make_unique<FilePacketSource>(std::move(reader));
            });
      });
}

}  // namespace tidepool::pipeline
