#include "service/pipeline/libav/times.h"

extern "C" {
#include <libavutil/avutil.h>
}

namespace tidepool::pipeline {

std::optional<Time> time_of(std::int64_t ticks, AVRational base) {
  constexpr std::int64_t largest = std::int64_t{1} << 61;
  const std::int64_t time = ticks == AV_NOPTS_VALUE ? ticks : av_rescale_q(ticks, base, nanosecond);
  return time > -largest && time < largest ? std::optional{Time{time}} : std::nullopt;
}

std::optional<Time> presentation_time(const AVPacket& packet, AVRational base) {
  return time_of(packet.pts == AV_NOPTS_VALUE ? packet.dts : packet.pts, base);
}

std::optional<Time> decoding_time(const AVPacket& packet, AVRational base) {
  return time_of(packet.dts == AV_NOPTS_VALUE ? packet.pts : packet.dts, base);
}

double in_seconds(Time time) { return std::chrono::duration<double>{time}.count(); }

}  // namespace tidepool::pipeline
