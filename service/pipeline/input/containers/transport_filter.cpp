#include "service/pipeline/input/containers/transport_filter.h"

#include <algorithm>

#include "service/pipeline/byte_order.h"
#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {
namespace {

constexpr std::size_t ts_packet_size = 188;
constexpr std::size_t ts_header_size = 4;
constexpr char sync_byte = 0x47;
/// This many evenly spaced sync bytes are unlikely to occur by chance.
constexpr std::size_t syncs_needed = 4;
constexpr std::size_t max_packet_spacing = 204;
/// Recorders write up to this much private data before the first packet, and pad the last block.
constexpr std::uint64_t max_recorder_padding = 8192;

ProgramMap::Pid pid_of(std::string_view packet) {
  return big_endian(packet.substr(1, 2)) & ProgramMap::null_pid;
}

bool starts_unit(std::string_view packet) { return (packet[1] & 0x40) != 0; }

}  // namespace

Result<std::size_t> TransportFilter::read(Bytes /*offset*/, std::span<char> into,
                                          const std::stop_token& stop) {
  while (output_.empty() && !ended_) {
    if (const Result<> more = stop.stop_requested() ? fail(errc::cancelled, "cancelled") : filter_more(stop);
        !more) {
      return fail(more.error());
    }
  }
  const std::size_t count = output_.copy(into.data(), into.size());
  output_.erase(0, count);
  delivered_ += static_cast<std::int64_t>(count);
  return count;
}

std::uint64_t TransportFilter::source_position_of(std::int64_t position) const {
  const std::uint64_t packets = static_cast<std::uint64_t>(next_position() - position) / ts_packet_size;
  return (consumed_ - Bytes{input_.size() + packets * spacing_}).count();
}

std::int64_t TransportFilter::skip_to(Bytes offset) {
  consumed_ = offset;
  ended_ = false;
  awaits_pmt_ = true;
  input_.clear();
  skipped_ = 0;
  counters_.clear();
  continuity_errors_.clear();
  for (auto& [pid, section] : sections_) {
    section.bytes.clear();
  }
  // The demuxer drops its partial PES packets only if its position changes, so it gets something to seek
  // over.
  output_.append(ts_packet_size, '\0');
  return next_position();
}

Result<> TransportFilter::filter_more(const std::stop_token& stop) {
  constexpr std::size_t step = 32768;
  const std::size_t kept = input_.size();
  input_.resize(kept + step);
  const Result<std::size_t> got = source_.read(consumed_, std::span{input_}.subspan(kept), stop);
  input_.resize(kept + got.value_or(0));
  if (!got) {
    return fail(got.error());
  }
  note_file_movement();
  consumed_ += Bytes{*got};
  ended_ = *got == 0;

  std::string_view rest = input_;
  while (rest.size() >= (ended_ ? ts_packet_size : syncs_needed * max_packet_spacing)) {
    if (rest.front() == sync_byte && ((spacing_ > 0 && skipped_ == 0) || find_sync(rest))) {
      // Less than a packet of junk between packets is framing, such as RTP headers, and not damage.
      note_skipped_bytes(seen_.none() ? max_recorder_padding : ts_packet_size - 1);
      take_packet(rest.substr(0, ts_packet_size));
      rest.remove_prefix(std::min(spacing_, rest.size()));
    } else {
      const std::size_t junk = std::min(rest.find(sync_byte, 1), rest.size());
      skipped_ += junk;
      rest.remove_prefix(junk);
    }
  }
  input_.erase(0, input_.size() - rest.size());
  if (ended_) {
    note_skipped_bytes(max_recorder_padding);
  }
  return {};
}

bool TransportFilter::find_sync(std::string_view bytes) {
  for (const std::size_t spacing : {ts_packet_size, std::size_t{192}, max_packet_spacing}) {
    std::size_t syncs = 1;
    while (syncs < syncs_needed && syncs * spacing < bytes.size() && bytes[syncs * spacing] == sync_byte) {
      ++syncs;
    }
    if (syncs == syncs_needed) {
      spacing_ = spacing;
      return true;
    }
  }
  return skipped_ < ts_packet_size && seen_[pid_of(bytes)];
}

void TransportFilter::note_skipped_bytes(std::uint64_t tolerated) {
  if (skipped_ > tolerated) {
    damage_[next_position()] += skipped_;
  }
  skipped_ = 0;
}

void TransportFilter::take_packet(std::string_view packet) {
  const Pid pid = pid_of(packet);
  const bool is_table = pid == 0 || programs_.is_pmt_pid(pid);
  if (awaits_pmt_ && !is_table && !seen_[pid]) {
    return;
  }
  seen_.set(pid);
  if (is_table) {
    take_table_packet(pid, packet);
    return;
  }
  // Scrambled packets are damage only on a PID that has been clear before. A PID that is always scrambled may
  // belong to another program.
  const bool scrambled = (packet[3] & 0x80) != 0;
  if (scrambled && seen_clear_[pid]) {
    damage_[next_position()] += ts_packet_size;
    return;
  }
  seen_clear_[pid] = seen_clear_[pid] || (starts_unit(packet) && !scrambled);
  const Pid routed = programs_.route(pid, starts_unit(packet));
  if (has_continuity_error(pid, packet)) {
    // The list needs a limit, because errors are only collected for video and audio PIDs.
    constexpr std::size_t max_errors = 64;
    if (std::vector<std::int64_t>& errors = continuity_errors_[routed]; errors.size() < max_errors) {
      errors.push_back(next_position());
    }
  }
  char* const copy = output_.append(packet).data() + output_.size() - ts_packet_size;
  copy[1] = static_cast<char>((copy[1] & 0xe0) | routed >> 8U);
  copy[2] = static_cast<char>(routed & 0xffU);
}

bool TransportFilter::has_continuity_error(Pid pid, std::string_view packet) {
  const unsigned counter = packet[3] & 0xfU;
  const unsigned step = (packet[3] & 0x10) != 0 ? 1 : 0;
  const bool announced = (packet[3] & 0x20) != 0 && packet[4] != 0 && (packet[5] & 0x80) != 0;
  const auto [last, is_first] = counters_.try_emplace(pid, counter);
  return (std::exchange(last->second, counter) + step) % 16 != counter && !is_first && !announced;
}

bool TransportFilter::take_continuity_error(Pid pid, std::int64_t position) {
  return std::erase_if(continuity_errors_[pid], [&](std::int64_t at) { return at <= position; }) > 0;
}

void TransportFilter::take_table_packet(Pid pid, std::string_view packet) {
  const bool has_payload = (packet[3] & 0x10) != 0;
  const std::size_t start =
      ts_header_size + ((packet[3] & 0x20) != 0 ? 1 + big_endian(packet.substr(4, 1)) : 0);
  if (!has_payload || start >= ts_packet_size) {
    return;
  }
  std::string_view payload = packet.substr(start);
  PsiSection& section = sections_[pid];
  // If a section starts in this packet, the pointer field counts the bytes that still belong to the previous
  // section.
  const std::size_t continued = starts_unit(packet) ? big_endian(payload.substr(0, 1)) : payload.size();
  payload.remove_prefix(starts_unit(packet) ? 1 : 0);
  if (!section.bytes.empty()) {
    section.bytes += payload.substr(0, continued);
    take_whole_sections(pid, section);
  }
  if (continued < payload.size()) {
    section.bytes = payload.substr(continued);
    take_whole_sections(pid, section);
  }
}

/// Outputs each complete section in packets of its own.
void TransportFilter::take_whole_sections(Pid pid, PsiSection& section) {
  constexpr char stuffing = '\xff';
  while (section.bytes.size() >= 3 && section.bytes.front() != stuffing) {
    const std::size_t size = 3 + (big_endian(section.bytes.substr(1, 2)) & 0xfffU);
    if (size > section.bytes.size()) {
      return;
    }
    std::string whole = section.bytes.substr(0, size);
    section.bytes.erase(0, size);
    pid == 0 ? programs_.read_pat(whole) : programs_.rewrite_pmt(whole);
    awaits_pmt_ = awaits_pmt_ && pid == 0;
    whole.insert(0, 1, '\0');
    for (std::size_t at = 0; at < whole.size(); at += ts_packet_size - ts_header_size) {
      std::string packet = sync_byte + big_endian_bytes((at == 0 ? 0x4000U : 0) | pid, 2) +
                           static_cast<char>(0x10U | (section.counter++ & 0xfU)) +
                           whole.substr(at, ts_packet_size - ts_header_size);
      packet.resize(ts_packet_size, stuffing);
      output_ += packet;
    }
  }
  if (section.bytes.starts_with(stuffing)) {
    section.bytes.clear();
  }
}

}  // namespace tidepool::pipeline
