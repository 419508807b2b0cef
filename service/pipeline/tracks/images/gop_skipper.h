#pragma once

#include <deque>
#include <functional>

#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {

/// Passes on only the packets that the frames at certain times are decoded from: those from the keyframe
/// before each time up to that time. It needs no index, because it holds packets back until it meets either
/// the time or a later keyframe.
class GopSkipper final : public TrackSink {
 public:
  /// Returns the first time, from its argument on, whose frame is needed. Once it returns nothing, every
  /// packet is passed on, so that the decoder gives up the frames that it still has.
  using WantedTimes = std::function<std::optional<Time>(Time)>;

  /// `decoder` must treat a packet with `discontinuity_flag` as the start of an edit.
  GopSkipper(std::unique_ptr<TrackSink> decoder, WantedTimes first_wanted);

  [[nodiscard]] Result<> take(const AVStream& stream, const AVPacket& packet) override;
  [[nodiscard]] bool passed_trim_end() const override { return decoder_->passed_trim_end(); }
  [[nodiscard]] Result<> finish(Time input_end) override;
  [[nodiscard]] std::vector<Loss> losses() override { return decoder_->losses(); }
  [[nodiscard]] std::vector<Warning> warnings() const override { return decoder_->warnings(); }

 private:
  /// Passes on the oldest packets until at most `limit` is held.
  [[nodiscard]] Result<> pass_on(Bytes limit);

  const std::unique_ptr<TrackSink> decoder_;
  const WantedTimes first_wanted_;
  std::optional<Time> wanted_;
  Time last_decoded_ = Time::min();
  const AVStream* stream_ = nullptr;
  std::deque<Packet> held_;
  Bytes held_bytes_;
  /// The time of the keyframe after the last skip, until the next keyframe.
  std::optional<Time> resumed_at_;
};

}  // namespace tidepool::pipeline
