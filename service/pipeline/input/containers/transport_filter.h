#pragma once

#include <bitset>
#include <vector>

#include "service/pipeline/input/containers/program_map.h"
#include "service/pipeline/input/loss.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// Cleans up a transport stream for the demuxer. It outputs contiguous 188-byte packets with the PIDs that a
/// `ProgramMap` assigns, and records junk and scrambled packets as damage. It must be read sequentially, by
/// one thread, but it can leave out a part of its source.
class TransportFilter final : public Source {
 public:
  /// The source and `damage` must outlive it.
  TransportFilter(Source& source, DamageMap& damage) : source_(source), damage_(damage) {}

  [[nodiscard]] std::optional<Bytes> size() const override { return source_.size(); }
  [[nodiscard]] Result<std::size_t> read(Bytes offset, std::span<char> into,
                                         const std::stop_token& stop) override;

  [[nodiscard]] const ProgramMap& programs() const { return programs_; }
  /// Whether the remapped `pid` had a continuity counter error at or before `position`. Each error is
  /// reported once.
  [[nodiscard]] bool take_continuity_error(ProgramMap::Pid pid, std::int64_t position);
  /// The number of bytes read from the source.
  [[nodiscard]] Bytes consumed() const { return consumed_; }
  /// Converts a recent position in the output to one in the source. Junk after it makes the result too high.
  [[nodiscard]] std::uint64_t source_position_of(std::int64_t position) const;

  /// Continues with the packet at `offset` in the source. Returns that packet's position in the output, which
  /// is beyond all that was read so far.
  [[nodiscard]] std::int64_t skip_to(Bytes offset);

 private:
  using Pid = ProgramMap::Pid;

  /// A PSI section that is being assembled, and the continuity counter of the packets that are output for it.
  struct PsiSection {
    std::string bytes;
    unsigned counter = 0;
  };

  [[nodiscard]] Result<> filter_more(const std::stop_token& stop);
  /// Whether `bytes` starts with a packet, for use after sync was lost. It also detects the packet spacing.
  [[nodiscard]] bool find_sync(std::string_view bytes);
  void note_skipped_bytes(std::uint64_t tolerated);
  void take_packet(std::string_view packet);
  [[nodiscard]] bool has_continuity_error(Pid pid, std::string_view packet);
  [[nodiscard]] std::int64_t next_position() const {
    return delivered_ + static_cast<std::int64_t>(output_.size());
  }
  void take_table_packet(Pid pid, std::string_view packet);
  void take_whole_sections(Pid pid, PsiSection& section);

  Source& source_;
  DamageMap& damage_;
  ProgramMap programs_;
  std::map<Pid, PsiSection> sections_;
  std::bitset<ProgramMap::null_pid + 1> seen_;
  std::bitset<ProgramMap::null_pid + 1> seen_clear_;
  /// The last continuity counter by the PID in the file, and the positions of continuity errors by the
  /// remapped PID.
  std::map<Pid, unsigned> counters_;
  std::map<Pid, std::vector<std::int64_t>> continuity_errors_;

  Bytes consumed_;
  bool ended_ = false;
  /// No PMT has come since a part was left out, so an unknown PID cannot be remapped yet.
  bool awaits_pmt_ = false;
  std::string input_;
  /// 188, or more if each packet comes with a timestamp or error correction. It is zero until the first
  /// packet.
  std::size_t spacing_ = 0;
  /// The junk bytes since the last packet.
  std::uint64_t skipped_ = 0;
  std::string output_;
  std::int64_t delivered_ = 0;
};

}  // namespace tidepool::pipeline
