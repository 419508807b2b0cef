#include <algorithm>

#include "service/pipeline/input/losses/loss_detector.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

/// Returns the size of the pack header, PES packet or end code at the start of `head`, or zero if there is
/// none.
std::uint64_t program_stream_unit_size(std::string_view head) {
  constexpr unsigned end_code = 0xb9;
  constexpr unsigned pack_header = 0xba;
  const std::uint64_t id =
      head.size() == 14 && head.starts_with("\0\0\1"sv) ? big_endian(head.substr(3, 1)) : 0;
  if (id == pack_header) {
    const bool mpeg2 = (head[4] & 0xc0) == 0x40;
    return mpeg2 ? 14 + (head[13] & 7) : 12;
  }
  return id < end_code ? 0 : id == end_code ? 4 : 6 + big_endian(head.substr(4, 2));
}

/// Finds the junk between two positions. A packet must start at `from`.
DamageMap find_program_stream_damage(const ByteReader& file, std::uint64_t from, std::uint64_t to) {
  // Video CDs have a few bytes between their packs, and whole sectors of zeros.
  constexpr std::uint64_t max_padding = 4096;
  DamageMap damage;
  while (from < to) {
    const std::uint64_t size = program_stream_unit_size(file.at(from, 14));
    const std::uint64_t next = size > 0 ? from + size : file.find("\0\0\1\xba"sv, from + 1, to);
    if (size == 0 && next - from > max_padding) {
      damage[static_cast<std::int64_t>(from)] = next - from;
    }
    from = next;
  }
  return damage;
}

/// The program stream demuxer silently skips junk, so the bytes are examined wherever the timestamps have a
/// gap. The format has no sequence numbers. A gap without junk is therefore a pause, unless other damage,
/// such as a decoding error, lies next to it and shows that a part was cut out.
class MpegPsLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

  [[nodiscard]] std::vector<Loss> losses(bool read_to_end,
                                         std::span<const Loss> decoder_losses) const override {
    std::vector<Loss> all = LossDetector::losses(read_to_end, decoder_losses);
    const std::vector<Loss> damage = all;
    std::ranges::copy_if(unexplained_gaps_, std::back_inserter(all), [&](const Loss& gap) {
      return std::ranges::any_of(damage, [&](const Loss& loss) {
        return loss.span.end > gap.span.start - 1s && loss.span.start < gap.span.end + 1s;
      });
    });
    return all;
  }

 private:
  void inspect(const PacketStep& step) override {
    if (step.has_positions() && step.gap > min_gap) {
      passed_damage_.merge(find_program_stream_damage(reader_.bytes(), step.track.position, step.packet.pos));
    }
  }

  bool check_dropout(const PacketStep& step) override {
    if (step.gap > length_precision && step.gap <= max_dropout) {
      add_loss(unexplained_gaps_, step.gap_as_loss());
    }
    return false;
  }

  [[nodiscard]] std::uint64_t unreadable_tail() const override {
    std::int64_t last = -1;
    for (const auto& [index, track] : tracks_) {
      last = std::max(last, track.position);
    }
    const ByteReader file = reader_.bytes();
    return last < 0 ? 0 : damaged_bytes(find_program_stream_damage(file, last, file.size()));
  }

  std::vector<Loss> unexplained_gaps_;
};

}  // namespace

std::unique_ptr<LossDetector> mpeg_ps_loss_detector(ContainerReader& reader) {
  return std::make_unique<MpegPsLossDetector>(reader);
}

}  // namespace tidepool::pipeline
