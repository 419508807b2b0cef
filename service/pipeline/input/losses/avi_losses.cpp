#include <algorithm>
#include <ranges>
#include <utility>

#include "service/pipeline/input/losses/loss_detector.h"

namespace tidepool::pipeline {
namespace {

/// The AVI demuxer silently skips damage, and times frames by counting them. Missing frames therefore show
/// only as a difference between a packet's DTS and its frame number in the file's index.
class AviLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  void inspect(const PacketStep& step) override {
    constexpr std::int64_t chunk_header = 8;
    const AVPacket& packet = step.packet;
    if (!is_video(step.stream) || packet.dts == AV_NOPTS_VALUE) {
      return;
    }
    AVStream* const stream = reader_.streams()[step.stream.index];
    const auto entries = std::views::iota(0, avformat_index_get_entries_count(stream));
    const auto entry_at = [&](int index) { return avformat_index_get_entry(stream, index); };
    const auto found = std::ranges::lower_bound(entries, packet.pos - chunk_header, {},
                                                [&](int index) { return entry_at(index)->pos; });
    if (found == entries.end() || entry_at(*found)->pos != packet.pos - chunk_header) {
      return;
    }
    const std::int64_t skipped = entry_at(*found)->timestamp - packet.dts;
    const std::int64_t newly_skipped = skipped - std::exchange(skipped_frames_[packet.stream_index], skipped);
    if (newly_skipped > 0 && step.track.position >= 0) {
      const Time start = time_of(packet.dts + skipped - newly_skipped, stream->time_base).value_or(Time{});
      add_loss(losses_, {Loss::Cause::unreadable,
                         packet.stream_index,
                         {start, start + time_of(newly_skipped, stream->time_base).value_or(Time{})},
                         static_cast<std::uint64_t>(std::max<std::int64_t>(packet.pos - end_position_, 0))});
    }
  }

  /// For each track, how many more frames the index lists so far than were read.
  std::map<int, std::int64_t> skipped_frames_;
};

}  // namespace

std::unique_ptr<LossDetector> avi_loss_detector(ContainerReader& reader) {
  return std::make_unique<AviLossDetector>(reader);
}

}  // namespace tidepool::pipeline
