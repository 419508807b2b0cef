#pragma once

#include <bitset>
#include <vector>

#include "service/pipeline/input/damage_map.h"
#include "service/pipeline/input/program_map.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// Presents a transport stream as unbroken packets of 188 bytes, under the PIDs that a `ProgramMap` chooses,
/// and notes the bytes between them that are no packets, or are scrambled. It can be read only in order, by
/// one thread.
class TransportFilter final : public Source {
 public:
  /// The source and `damage` must outlive it.
  TransportFilter(Source& source, DamageMap& damage) : source_(source), damage_(damage) {}

  [[nodiscard]] Bytes size() const override { return source_.size(); }
  [[nodiscard]] Result<std::size_t> read(Bytes offset, std::span<char> into,
                                         const std::stop_token& stop) override;

  [[nodiscard]] const ProgramMap& programs() const { return programs_; }
  /// Whether the continuity counter of the packets that are presented under `pid` has broken at or before a
  /// position. Each break is told of once.
  [[nodiscard]] bool take_break(ProgramMap::Pid pid, std::int64_t position);
  /// How much of the source it has read.
  [[nodiscard]] Bytes consumed() const { return consumed_; }

 private:
  using Pid = ProgramMap::Pid;

  /// A table section that is being put together, and the continuity counter of the packets written for it.
  struct Section {
    std::string bytes;
    unsigned counter = 0;
  };

  [[nodiscard]] Result<> filter_more(const std::stop_token& stop);
  /// Whether a packet starts here although the one before it did not. It also finds the packets' spacing.
  [[nodiscard]] bool find_sync(std::string_view bytes);
  void note_skipped_bytes(std::uint64_t tolerated);
  void take_packet(std::string_view packet);
  [[nodiscard]] bool breaks_continuity(Pid pid, std::string_view packet);
  [[nodiscard]] std::int64_t next_position() const {
    return delivered_ + static_cast<std::int64_t>(output_.size());
  }
  void take_table_packet(Pid pid, std::string_view packet);
  void take_whole_sections(Pid pid, Section& section);

  Source& source_;
  DamageMap& damage_;
  ProgramMap programs_;
  std::map<Pid, Section> sections_;
  std::bitset<ProgramMap::null_pid + 1> seen_;
  std::bitset<ProgramMap::null_pid + 1> seen_clear_;
  /// The last continuity counter by the PID in the file, and the positions of breaks by the PID that is
  /// presented.
  std::map<Pid, unsigned> counters_;
  std::map<Pid, std::vector<std::int64_t>> breaks_;

  Bytes consumed_;
  bool ended_ = false;
  std::string input_;
  /// 188, or more where each packet has a time or error correction beside it. Zero until the first packet.
  std::size_t spacing_ = 0;
  /// The bytes since the last packet that belong to none.
  std::uint64_t skipped_ = 0;
  std::string output_;
  std::int64_t delivered_ = 0;
};

}  // namespace tidepool::pipeline
