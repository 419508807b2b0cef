#include "service/pipeline/input/containers/program_map.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

extern "C" {
#include <libavutil/bswap.h>
#include <libavutil/crc.h>
}

#include "service/pipeline/byte_order.h"

namespace tidepool::pipeline {
namespace {

constexpr std::size_t crc_size = 4;
constexpr unsigned pat_table_id = 0;
constexpr unsigned pmt_table_id = 2;

unsigned field_at(std::string_view bytes, std::size_t at, std::size_t size, unsigned mask = 0xffff) {
  return big_endian(bytes.substr(std::min(at, bytes.size()), size)) & mask;
}

std::uint32_t crc_of(std::string_view bytes) {
  return av_bswap32(av_crc(av_crc_get_table(AV_CRC_32_IEEE), UINT32_MAX,
                           reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
}

/// Whether a section belongs to `table`, has a valid CRC, and has its current_next_indicator set.
bool is_current(std::string_view section, unsigned table) {
  return section.size() >= 12 && field_at(section, 0, 1) == table && field_at(section, 5, 1, 1) == 1 &&
         crc_of(section) == 0;
}

template <class List>
bool has(const List& list, std::uint64_t value) {
  return std::ranges::count(list, value) > 0;
}

}  // namespace

ProgramMap::ProgramMap() : routes_(null_pid + 1) { std::iota(routes_.begin(), routes_.end(), 0); }

void ProgramMap::read_pat(std::string_view section) {
  if (!is_current(section, pat_table_id)) {
    return;
  }
  const bool only_section = field_at(section, 7, 1) == 0;
  const std::map<unsigned, Pid> before = pmt_pids_;
  if (only_section) {
    pmt_pids_.clear();
  }
  for (std::size_t at = 8; at + 4 + crc_size <= section.size(); at += 4) {
    if (const unsigned program = field_at(section, at, 2); program != 0) {
      pmt_pids_[program] = field_at(section, at + 2, 2, null_pid);
    }
  }
  // A stream with a single program keeps its tracks if the program number changes.
  if (before.size() == 1 && pmt_pids_.size() == 1) {
    if (auto program = programs_.extract(before.begin()->first)) {
      programs_[pmt_pids_.begin()->first] = std::move(program.mapped());
    }
  }
}

bool ProgramMap::is_pmt_pid(Pid pid) const {
  return std::ranges::any_of(pmt_pids_, [&](const auto& program) { return program.second == pid; });
}

std::vector<ProgramMap::PmtEntry> ProgramMap::entries_of(std::string_view section) {
  constexpr std::array video_types{0x02U, 0x10U, 0x1bU, 0x24U, 0x33U, 0xeaU};
  constexpr std::array audio_types{0x04U, 0x0fU, 0x11U, 0x1cU, 0x81U, 0x82U, 0x83U, 0x84U, 0x85U, 0x87U};
  // DVB identifies private data by a descriptor: AC-3, E-AC-3, DTS and AAC for audio; otherwise teletext and
  // subtitles.
  constexpr std::array audio_descriptors{0x6aU, 0x7aU, 0x7bU, 0x7cU};
  constexpr std::array other_descriptors{0x56U, 0x59U};
  constexpr std::array<std::string_view, 7> audio_registrations{"AC-3", "EAC3", "DTS1", "DTS2",
                                                                "DTS3", "Opus", "BSSD"};
  constexpr unsigned private_data = 0x06;
  constexpr unsigned registration_descriptor = 0x05;
  constexpr unsigned language_descriptor = 0x0a;
  std::vector<PmtEntry> entries;
  for (std::size_t at = 12 + field_at(section, 10, 2, 0xfff); at + 5 + crc_size <= section.size();) {
    // MPEG-1 is treated as MPEG-2, because they share a parser and a decoder, for both video and audio.
    const unsigned stated = field_at(section, at, 1);
    const unsigned type = stated == 0x01 || stated == 0x03 ? stated + 1 : stated;
    const StreamKind kind = has(video_types, type)   ? StreamKind::video
                            : has(audio_types, type) ? StreamKind::audio
                                                     : StreamKind::other;
    PmtEntry entry{static_cast<Pid>(field_at(section, at + 1, 2, null_pid)), kind, type, "", at + 1};
    const std::size_t end = std::min(at + 5 + field_at(section, at + 3, 2, 0xfff), section.size());
    for (at += 5; at + 2 <= end; at += 2 + field_at(section, at + 1, 1)) {
      const unsigned tag = field_at(section, at, 1);
      const std::string_view body = section.substr(at + 2, field_at(section, at + 1, 1));
      if (tag == language_descriptor) {
        entry.language = body.substr(0, 3);
      } else if (type == private_data && (has(audio_descriptors, tag) || has(other_descriptors, tag))) {
        entry.codec = tag << 8U;
        entry.kind = has(audio_descriptors, tag) ? StreamKind::audio : StreamKind::other;
      } else if (entry.codec == private_data && tag == registration_descriptor) {
        entry.codec = big_endian(body.substr(0, 4));
        entry.kind = std::ranges::count(audio_registrations, body.substr(0, 4)) > 0 ? StreamKind::audio
                                                                                    : StreamKind::other;
      }
    }
    at = end;
    entries.push_back(std::move(entry));
  }
  return entries;
}

std::vector<int> ProgramMap::match(const std::vector<PmtEntry>& entries,
                                   const std::vector<ProgramTrack>& tracks) {
  using Rule = bool (*)(const PmtEntry&, const ProgramTrack&);
  // Entries are matched to tracks by PID first, then by language, and then by their order.
  constexpr std::array<Rule, 3> rules{
      [](const PmtEntry& entry, const ProgramTrack& track) { return entry.pid == track.entry.pid; },
      [](const PmtEntry& entry, const ProgramTrack& track) { return entry.language == track.entry.language; },
      [](const PmtEntry& /*entry*/, const ProgramTrack& track) { return track.listed; }};
  std::vector<int> matches(entries.size(), -1);
  for (const Rule rule : rules) {
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const PmtEntry& entry = entries[index];
      for (int place = 0; matches[index] < 0 && std::cmp_less(place, tracks.size()); ++place) {
        const PmtEntry& known = tracks[place].entry;
        if (entry.kind == known.kind && (entry.kind != StreamKind::other || entry.codec == known.codec) &&
            std::ranges::count(matches, place) == 0 && rule(entry, tracks[place])) {
          matches[index] = place;
        }
      }
    }
  }
  return matches;
}

ProgramMap::Pid ProgramMap::pid_for(const PmtEntry& entry, const ProgramTrack* continued) {
  if (continued != nullptr && continued->entry.codec == entry.codec) {
    return continued->routed;
  }
  // Programs can share an elementary stream.
  for (const auto& [number, tracks] : programs_) {
    for (const ProgramTrack& track : tracks) {
      if (track.listed && track.entry.pid == entry.pid && track.entry.codec == entry.codec) {
        return track.routed;
      }
    }
  }
  // Spare PIDs are taken from just below ATSC's reserved range, which broadcasters seldom use.
  constexpr Pid lowest_free = 0x20;
  Pid pid = entry.pid;
  for (Pid spare = 0x1fef; spare >= lowest_free && (first_pids_.contains(pid) || is_pmt_pid(pid)); --spare) {
    pid = spare;
  }
  first_pids_.try_emplace(pid, continued == nullptr ? pid : first_pid_of(continued->routed));
  return pid;
}

void ProgramMap::rewrite_pmt(std::string& section) {
  // libavformat accepts at most this many streams in one program.
  constexpr std::size_t max_tracks = 128;
  const unsigned program = field_at(section, 3, 2);
  if (!is_current(section, pmt_table_id) || !pmt_pids_.contains(program)) {
    return;
  }
  const std::vector<PmtEntry> entries = entries_of(section);
  const std::vector<ProgramTrack> before = programs_[program];
  const std::vector<int> matches = match(entries, before);
  std::vector<ProgramTrack> tracks = before;
  for (ProgramTrack& track : tracks) {
    track.listed = false;
  }
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const PmtEntry& entry = entries[index];
    const ProgramTrack track{entry, pid_for(entry, matches[index] < 0 ? nullptr : &before[matches[index]])};
    if (matches[index] >= 0) {
      tracks[matches[index]] = track;
    } else if (tracks.size() < max_tracks) {
      tracks.push_back(track);
    }
    if (routes_[entry.pid] != track.routed) {
      pending_routes_[entry.pid] = track.routed;
    }
    section.replace(entry.place, 2, big_endian_bytes(0xe000U | track.routed, 2));
  }
  programs_[program] = std::move(tracks);
  section.resize(section.size() - crc_size);
  section += big_endian_bytes(crc_of(section), crc_size);
}

ProgramMap::Pid ProgramMap::route(Pid pid, bool starts_unit) {
  if (const auto upcoming = pending_routes_.find(pid); starts_unit && upcoming != pending_routes_.end()) {
    // Packets that still arrive on the track's old PID are dropped, or they would be mixed with the new ones.
    std::ranges::replace(routes_, upcoming->second, null_pid);
    routes_[pid] = upcoming->second;
    pending_routes_.erase(upcoming);
  }
  return routes_[pid];
}

ProgramMap::Pid ProgramMap::first_pid_of(Pid pid) const {
  const auto found = first_pids_.find(pid);
  return found == first_pids_.end() ? pid : found->second;
}

}  // namespace tidepool::pipeline
