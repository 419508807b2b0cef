#include <algorithm>

#include "service/pipeline/input/losses/loss_detector.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// `TransportFilter` reports a transport stream's junk. Packets can also be missing without any junk in their
/// place, which only the continuity counters show.
class MpegTsLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  struct ContinuityState {
    /// For how many more packets a gap is attributed to the last continuity error.
    int packets_near_error = 0;
    /// For video, the time in the file since which there has been no continuity error and no gap.
    std::optional<Time> continuous_since;
  };

  void inspect(const PacketStep& step) override {
    // A parser can time the first packets after the error as if nothing were missing.
    constexpr int max_late_packets = 3;
    ContinuityState& state = continuity_[step.packet.stream_index];
    const bool error = reader_.take_continuity_error(step.stream, step.packet.pos);
    state.packets_near_error = error ? max_late_packets : std::max(state.packets_near_error - 1, 0);
    if (is_video(step.stream)) {
      state.continuous_since = error || std::chrono::abs(step.gap) > min_gap
                                   ? step.track.end_in_file.value_or(0ns) + step.gap
                                   : state.continuous_since.value_or(Time::min());
    }
  }

  bool check_dropout(const PacketStep& step) override {
    if (!step.skips_a_frame() || continuity_[step.packet.stream_index].packets_near_error == 0 ||
        step.gap > max_dropout) {
      return false;
    }
    // A continuity error also occurs where two recordings are joined, which is not a loss. In that case the
    // video resumes with a keyframe, and it is interrupted at the same time as the audio.
    if (is_video(step.stream)) {
      return (step.packet.flags & AV_PKT_FLAG_KEY) == 0;
    }
    const Time start = step.track.end_in_file.value_or(0ns);
    return step.gap > min_gap && std::ranges::any_of(continuity_, [&](const auto& video) {
             const std::optional<Time>& since = video.second.continuous_since;
             return since && since < start - 1s && tracks_.at(video.first).end_in_file > start + step.gap / 2;
           });
  }

  /// A broadcast's timestamps start at an arbitrary value, so only the size of the damage is of use.
  [[nodiscard]] Time leading_loss_length(std::uint64_t bytes) const override {
    return typical_length_of(bytes);
  }

  [[nodiscard]] std::uint64_t unreadable_tail() const override { return damaged_bytes(reader_.damage()); }

  std::map<int, ContinuityState> continuity_;
};

}  // namespace

std::unique_ptr<LossDetector> mpeg_ts_loss_detector(ContainerReader& reader) {
  return std::make_unique<MpegTsLossDetector>(reader);
}

}  // namespace tidepool::pipeline
