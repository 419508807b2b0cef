#include "service/pipeline/input/timestamp_filter.h"

#include <algorithm>

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// A timestamp that is further than this from its neighbours is either corrupt or a jump.
constexpr Time max_timestamp_error = 500ms;

}  // namespace

Result<Packet> TimestampFilter::next() {
  if (ahead_.empty()) {
    return read_();
  }
  Packet packet = std::move(ahead_.front());
  ahead_.pop_front();
  return packet;
}

Result<std::vector<AVPacket*>> TimestampFilter::look_ahead(AVPacket& packet) {
  // One PES timestamp can apply to up to this many audio frames.
  constexpr std::size_t max_run = 40;
  constexpr Bytes max_ahead = mib(4);
  std::vector run{&packet};
  Bytes ahead;
  for (std::size_t index = 0; run.size() < max_run && ahead < max_ahead; ++index) {
    if (index == ahead_.size()) {
      Result<Packet> more = read_();
      if (!more || !*more) {
        return more.map([&](const Packet& /*none*/) { return run; });
      }
      ahead_.push_back(std::move(*more));
    }
    AVPacket& later = *ahead_[index];
    ahead += Bytes{static_cast<std::uint64_t>(later.size)} + kib(1);
    if (later.stream_index == packet.stream_index &&
        (later.pts != AV_NOPTS_VALUE || later.dts != AV_NOPTS_VALUE)) {
      run.push_back(&later);
    }
  }
  return run;
}

Result<> TimestampFilter::clean(AVPacket& packet, AVRational base) {
  const std::optional<Time> decoded = decoding_time(packet, base);
  if (!decoded) {
    return {};
  }
  const Time last = last_.try_emplace(packet.stream_index, *decoded).first->second;
  const Time shown = time_of(packet.pts, base).value_or(*decoded);
  const auto far_apart = [](Time a, Time b) { return std::chrono::abs(a - b) > max_timestamp_error; };
  const auto time_in = [&](const AVPacket* later) { return decoding_time(*later, base).value_or(*decoded); };
  const auto run =
      far_apart(last, *decoded) || far_apart(shown, *decoded) ? look_ahead(packet) : std::vector{&packet};
  return run.map([&](const std::vector<AVPacket*>& packets) {
    // A jump that a second jump soon reverses was a corrupt timestamp.
    const auto undone = std::ranges::adjacent_find(packets, far_apart, time_in);
    if (far_apart(last, *decoded) && undone != packets.end() && time_in(undone[1]) > last &&
        std::chrono::abs(time_in(undone[1]) - last - (time_in(*undone) - *decoded)) <= max_timestamp_error) {
      std::for_each(packets.begin(), undone + 1,
                    [](AVPacket* damaged) { damaged->pts = damaged->dts = AV_NOPTS_VALUE; });
      return;
    }
    last_[packet.stream_index] = *decoded;
    // A PTS is corrupt if it is before the DTS, or long after the DTS of the packets that follow.
    constexpr Time allowance_near_end = 10s;
    const Time latest = time_in(std::ranges::max(packets, {}, time_in)) +
                        (packets.size() > 8 ? max_timestamp_error : allowance_near_end);
    if (shown < *decoded - max_timestamp_error || shown > latest) {
      packet.pts = AV_NOPTS_VALUE;
    }
  });
}

}  // namespace tidepool::pipeline
