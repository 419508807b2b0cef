#include "service/pipeline/input/seek/pes_clock.h"

#include <algorithm>
#include <array>

namespace tidepool::pipeline {
namespace {

constexpr AVRational pes_tick{1, 90'000};
constexpr char transport_sync = 0x47;

/// Returns zero beyond the end of `bytes`.
unsigned pes_byte(std::string_view bytes, std::size_t at) {
  return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0;
}

/// Reads a 33-bit timestamp, whose three parts each end with a marker bit.
std::optional<std::int64_t> pes_timestamp(std::string_view bytes, std::size_t at) {
  constexpr std::uint64_t markers = 0x01'0001'0001;
  const std::uint64_t bits = at + 5 <= bytes.size() ? big_endian(bytes.substr(at, 5)) : 0;
  if ((bits & markers) != markers) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>((bits >> 33U & 7U) << 30U | (bits >> 17U & 0x7fffU) << 15U |
                                   (bits >> 1U & 0x7fffU));
}

/// `packet` begins with the start code of a PES packet.
std::optional<std::int64_t> pes_decoding_time(std::string_view packet) {
  constexpr unsigned pts_only = 2;
  constexpr unsigned pts_and_dts = 3;
  std::size_t at = 6;
  unsigned kind = 0;
  if (const bool is_mpeg2 = pes_byte(packet, at) >> 6U == 2; is_mpeg2) {
    kind = pes_byte(packet, at + 1) >> 6U;
    at += 3;
  } else {
    // MPEG-1 has stuffing and an optional buffer size before the timestamps.
    while (pes_byte(packet, at) == 0xff) {
      ++at;
    }
    at += pes_byte(packet, at) >> 6U == 1 ? 2 : 0;
    kind = pes_byte(packet, at) >> 4U;
  }
  return kind == pts_only      ? pes_timestamp(packet, at)
         : kind == pts_and_dts ? pes_timestamp(packet, at + 5)
                               : std::nullopt;
}

}  // namespace

std::optional<PesClock> PesClock::of(const ContainerReader& reader, const AVStream& stream) {
  // Audio such as AC-3 shares one start code of a program stream with other tracks.
  constexpr int first_own_start_code = 0x1c0;
  constexpr int last_own_start_code = 0x1ef;
  // libavformat takes a timestamp for wrapped if it is over a minute before the first.
  constexpr std::chrono::seconds wrap_margin{60};
  PesClock clock{reader.bytes()};
  clock.is_transport_ = reader.format().is_transport_stream();
  if (!reader.start() ||
      (!clock.is_transport_ && (stream.id < first_own_start_code || stream.id > last_own_start_code))) {
    return std::nullopt;
  }
  clock.id_ = static_cast<std::uint64_t>(stream.id);
  clock.takes_any_video_ =
      is_video(stream) && reader.context().nb_programs <= 1 &&
      std::ranges::count_if(reader.streams(), [](const AVStream* other) { return is_video(*other); }) == 1;
  clock.lowest_ticks_ = av_rescale_q((*reader.start() - wrap_margin).count(), nanosecond, pes_tick);
  return clock;
}

std::optional<std::int64_t> PesClock::in_transport_packet(std::string_view bytes) const {
  constexpr std::size_t packet_size = 188;
  constexpr unsigned video_stream_ids = 0xe;
  const bool starts_intact_unit = pes_byte(bytes, 1) >> 6U == 1;
  const bool has_clear_payload = (pes_byte(bytes, 3) & 0xd0U) == 0x10;
  const std::size_t payload = (pes_byte(bytes, 3) & 0x20U) != 0 ? 5 + pes_byte(bytes, 4) : 4;
  if (!starts_intact_unit || !has_clear_payload || bytes.size() < packet_size || payload + 4 > packet_size) {
    return std::nullopt;
  }
  const std::string_view pes = bytes.substr(payload, packet_size - payload);
  const bool is_own = (big_endian(bytes.substr(1, 2)) & ProgramMap::null_pid) == id_ ||
                      (takes_any_video_ && pes_byte(pes, 3) >> 4U == video_stream_ids);
  const bool has_next_sync =
      std::ranges::any_of(std::array<std::size_t, 3>{packet_size, 192, 204},
                          [&](std::size_t at) { return pes_byte(bytes, at) == transport_sync; });
  return is_own && has_next_sync && big_endian(pes.substr(0, 3)) == 1 ? pes_decoding_time(pes) : std::nullopt;
}

std::optional<std::int64_t> PesClock::in_program_packet(std::string_view bytes) const {
  return big_endian(bytes.substr(0, 4)) == id_ ? pes_decoding_time(bytes) : std::nullopt;
}

std::optional<ClockSample> PesClock::first_in(std::uint64_t from, std::uint64_t to) const {
  constexpr std::int64_t wrap = std::int64_t{1} << 33U;
  // Each read overlaps the next by enough for a packet that starts at its end.
  constexpr std::size_t overlap = 208;
  constexpr std::size_t largest_step = 16384;
  const std::string pattern = is_transport_ ? std::string{transport_sync} : big_endian_bytes(id_, 4);
  for (std::size_t step = 2048; from < to; from += step, step = std::min(step * 2, largest_step)) {
    const std::string bytes = file_.at(from, step + overlap);
    const std::uint64_t end = std::min<std::uint64_t>(step, to - from);
    for (std::size_t at = bytes.find(pattern); at < end; at = bytes.find(pattern, at + 1)) {
      const std::string_view rest = std::string_view{bytes}.substr(at);
      if (const auto ticks = is_transport_ ? in_transport_packet(rest) : in_program_packet(rest)) {
        const std::int64_t unwrapped = lowest_ticks_ + ((*ticks - lowest_ticks_) % wrap + wrap) % wrap;
        return ClockSample{from + at, time_of(unwrapped, pes_tick).value_or(Time{})};
      }
    }
    if (bytes.size() <= step) {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace tidepool::pipeline
