#include "service/pipeline/tracks/images/gop_skipper.h"

#include <utility>

#include "service/pipeline/input/bitstream/recovery_point.h"
#include "service/pipeline/plan/image_plan.h"

namespace tidepool::pipeline {
namespace {

Bytes held_size_of(const AVPacket& packet) {
  constexpr Bytes bookkeeping{512};
  Bytes size = Bytes{static_cast<std::uint64_t>(packet.size)} + bookkeeping;
  for (const AVPacketSideData& side :
       std::span{packet.side_data, packet.side_data + packet.side_data_elems}) {
    size += Bytes{side.size};
  }
  return size;
}

}  // namespace

GopSkipper::GopSkipper(std::unique_ptr<TrackSink> decoder, WantedTimes first_wanted)
    : decoder_(std::move(decoder)), first_wanted_(std::move(first_wanted)) {}

Result<> GopSkipper::take(const AVStream& stream, const AVPacket& packet) {
  if (std::exchange(stream_, &stream) == nullptr) {
    wanted_ = first_wanted_(Time{});
  }
  Packet own = allocated(av_packet_clone(&packet));
  const bool hidden = (packet.flags & AV_PKT_FLAG_DISCARD) != 0;
  const std::optional<Time> shown = hidden ? std::nullopt : time_of(packet.pts);
  if ((packet.flags & AV_PKT_FLAG_KEY) != 0) {
    resumed_at_.reset();
    if (shown && wanted_ && *shown <= *wanted_ && !held_.empty() &&
        !is_recovery_point(*stream.codecpar, packet)) {
      held_.clear();
      held_bytes_ = {};
      own->flags |= discontinuity_flag;
      resumed_at_ = shown;
    }
  } else if (shown && shown < resumed_at_) {
    // The leading pictures of an open GOP refer to what was skipped.
    own->flags |= AV_PKT_FLAG_DISCARD;
  }
  held_bytes_ += held_size_of(*own);
  held_.push_back(std::move(own));

  // No packet is shown before it is decoded, so every frame up to this time has been met.
  const std::optional<Time> decoded = hidden ? std::nullopt : time_of(packet.dts);
  // Once the timestamps have jumped back, they no longer tell when a frame will be shown.
  if (decoded && *decoded + std::chrono::seconds{1} < std::exchange(last_decoded_, *decoded)) {
    wanted_.reset();
  }
  const bool reached = !wanted_ || decoded > wanted_;
  if (reached && wanted_) {
    wanted_ = first_wanted_(*decoded);
  }
  const bool changes_format = !side_data_of(packet, AV_PKT_DATA_NEW_EXTRADATA).empty();
  return pass_on(reached || changes_format ? Bytes{} : skipped_gop_bytes);
}

Result<> GopSkipper::finish(Time input_end) {
  // The last frames tell where the video ends.
  return pass_on({}).and_then([&] { return decoder_->finish(input_end); });
}

Result<> GopSkipper::pass_on(Bytes limit) {
  Result<> taken;
  while (taken && held_bytes_ > limit) {
    const Packet oldest = std::move(held_.front());
    held_.pop_front();
    held_bytes_ = held_bytes_ - held_size_of(*oldest);
    taken = decoder_->passed_trim_end() ? Result<>{} : decoder_->take(*stream_, *oldest);
  }
  return taken;
}

}  // namespace tidepool::pipeline
