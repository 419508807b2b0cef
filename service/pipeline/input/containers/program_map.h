#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tidepool::pipeline {

/// Follows a transport stream's program tables (ISO/IEC 13818-1) and remaps the PIDs that the demuxer sees.
/// libavformat binds a parser and a codec to a PID permanently. So a track that moves to another PID is
/// mapped back to its old one, and a track that changes its codec is mapped to a new one.
class ProgramMap {
 public:
  using Pid = std::uint16_t;
  static constexpr Pid null_pid = 0x1fff;

  ProgramMap();

  /// Parses a complete PAT section.
  void read_pat(std::string_view section);
  [[nodiscard]] bool is_pmt_pid(Pid pid) const;
  /// Takes a complete section from a PMT PID. If it is a PMT, its PIDs are replaced with the remapped ones.
  void rewrite_pmt(std::string& section);

  /// Returns the remapped PID for a packet. A new mapping takes effect at the start of a PES packet.
  [[nodiscard]] Pid route(Pid pid, bool starts_unit);
  /// Given a remapped PID, returns the PID under which the demuxer first saw the same track.
  [[nodiscard]] Pid first_pid_of(Pid pid) const;

 private:
  enum class StreamKind { video, audio, other };

  /// An elementary stream as a PMT lists it.
  struct PmtEntry {
    Pid pid = 0;
    StreamKind kind = StreamKind::other;
    /// The stream type or, for private data, the descriptor that identifies the codec.
    std::uint64_t codec = 0;
    std::string language;
    /// The offset of its PID field in the section.
    std::size_t place = 0;
  };

  struct ProgramTrack {
    PmtEntry entry;
    Pid routed = 0;
    /// The program's latest PMT lists this track.
    bool listed = true;
  };

  [[nodiscard]] static std::vector<PmtEntry> entries_of(std::string_view section);
  /// Returns, for each entry, the index of the track that it continues, or -1.
  [[nodiscard]] static std::vector<int> match(const std::vector<PmtEntry>& entries,
                                              const std::vector<ProgramTrack>& tracks);
  [[nodiscard]] Pid pid_for(const PmtEntry& entry, const ProgramTrack* continued);

  /// The PID of each program's PMT, by program number.
  std::map<unsigned, Pid> pmt_pids_;
  std::map<unsigned, std::vector<ProgramTrack>> programs_;
  /// The current and the pending mappings, both by the PID in the file.
  std::vector<Pid> routes_;
  std::map<Pid, Pid> pending_routes_;
  /// Has an entry for every PID that has been announced to the demuxer.
  std::map<Pid, Pid> first_pids_;
};

}  // namespace tidepool::pipeline
