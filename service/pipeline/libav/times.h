#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

extern "C" {
#include <libavcodec/packet.h>
#include <libavutil/rational.h>
}

#include "service/pipeline/units.h"

namespace tidepool::pipeline {

/// The time base of every packet between the reader and the muxer.
inline constexpr AVRational nanosecond{1, 1'000'000'000};

struct Span {
  Time start{};
  Time end{};

  [[nodiscard]] Time length() const { return end - start; }
  bool operator==(const Span&) const = default;
};

/// Returns nothing for `AV_NOPTS_VALUE`, and for a time so large that sums of it could overflow.
[[nodiscard]] std::optional<Time> time_of(std::int64_t ticks, AVRational base = nanosecond);
/// A packet's PTS and DTS. If the packet lacks the requested one, the other is returned.
[[nodiscard]] std::optional<Time> presentation_time(const AVPacket& packet, AVRational base = nanosecond);
[[nodiscard]] std::optional<Time> decoding_time(const AVPacket& packet, AVRational base = nanosecond);

}  // namespace tidepool::pipeline
