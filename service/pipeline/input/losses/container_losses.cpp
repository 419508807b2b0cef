// The rules that find losses in ASF, AVI, MPEG program and transport streams, and Ogg.
#include <algorithm>
#include <ranges>
#include <utility>

#include "service/pipeline/input/losses/loss_detector.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

/// Whether an ASF data packet between `from` and the one at `position` has lost its header.
bool follows_damaged_asf_packet(const ByteReader& file, std::int64_t from, std::int64_t position,
                                std::int64_t size) {
  // In a file that has error correction data, every packet starts with these three bytes.
  constexpr std::uint64_t error_correction = 0x82'0000;
  if (size > 0 && file.number_at(position, 3) == error_correction) {
    for (std::int64_t earlier = position - size; earlier >= from; earlier -= size) {
      if (file.number_at(earlier, 3) != error_correction) {
        return true;
      }
    }
  }
  return file.number_at(position - size, 8) == 0;
}

/// The ASF demuxer often skips damaged data packets without reporting them.
class AsfLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  void inspect(const PacketStep& step) override {
    const std::int64_t packet_size = reader_.context().packet_size;
    const std::int64_t position = step.packet.pos;
    if (step.has_positions() && position - end_position_ > packet_size &&
        follows_damaged_asf_packet(reader_.bytes(), end_position_, position, packet_size)) {
      passed_damage_[position] += position - end_position_;
    }
  }
};

/// The AVI demuxer silently skips damage, and times frames by counting them. Missing frames therefore show
/// only as a difference between a packet's DTS and its frame number in the file's index.
class AviLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  void inspect(const PacketStep& step) override {
    constexpr std::int64_t chunk_header = 8;
    const AVPacket& packet = step.packet;
    if (!is_video(step.stream) || packet.dts == AV_NOPTS_VALUE) {
      return;
    }
    AVStream* const stream = reader_.streams()[step.stream.index];
    const auto entries = std::views::iota(0, avformat_index_get_entries_count(stream));
    const auto entry_at = [&](int index) { return avformat_index_get_entry(stream, index); };
    const auto found = std::ranges::lower_bound(entries, packet.pos - chunk_header, {},
                                                [&](int index) { return entry_at(index)->pos; });
    if (found == entries.end() || entry_at(*found)->pos != packet.pos - chunk_header) {
      return;
    }
    const std::int64_t skipped = entry_at(*found)->timestamp - packet.dts;
    const std::int64_t newly_skipped = skipped - std::exchange(skipped_frames_[packet.stream_index], skipped);
    if (newly_skipped > 0 && step.track.position >= 0) {
      const Time start = time_of(packet.dts + skipped - newly_skipped, stream->time_base).value_or(Time{});
      add_loss(losses_, {Loss::Cause::unreadable,
                         packet.stream_index,
                         {start, start + time_of(newly_skipped, stream->time_base).value_or(Time{})},
                         static_cast<std::uint64_t>(std::max<std::int64_t>(packet.pos - end_position_, 0))});
    }
  }

  /// For each track, how many more frames the index lists so far than were read.
  std::map<int, std::int64_t> skipped_frames_;
};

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

/// `TransportFilter` reports a transport stream's junk. Packets can also be missing without any junk in their
/// place, which only the continuity counters show.
class MpegTsLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  struct ContinuityState {
    /// For how many more packets a gap is attributed to the last continuity error.
    int packets_near_error = 0;
    /// For video, the time in the file since which there has been no continuity error and no gap.
    std::optional<Time> continuous_since;
  };

  void inspect(const PacketStep& step) override {
    ContinuityState& state = continuity_[step.packet.stream_index];
    const bool error = reader_.take_continuity_error(step.stream, step.packet.pos);
    state.packets_near_error = error ? max_late_packets : std::max(state.packets_near_error - 1, 0);
    if (is_video(step.stream)) {
      state.continuous_since = error || std::chrono::abs(step.gap) > min_gap
                                   ? step.track.end_in_file.value_or(0ns) + step.gap
                                   : state.continuous_since.value_or(Time::min());
    }
  }

  bool check_dropout(const PacketStep& step) override {
    if (!step.skips_a_frame() || continuity_[step.packet.stream_index].packets_near_error == 0 ||
        step.gap > max_dropout) {
      return false;
    }
    // A continuity error also occurs where two recordings are joined, which is not a loss. In that case the
    // video resumes with a keyframe, and it is interrupted at the same time as the audio.
    if (is_video(step.stream)) {
      return (step.packet.flags & AV_PKT_FLAG_KEY) == 0;
    }
    const Time start = step.track.end_in_file.value_or(0ns);
    return step.gap > min_gap && std::ranges::any_of(continuity_, [&](const auto& video) {
             const std::optional<Time>& since = video.second.continuous_since;
             return since && since < start - 1s && tracks_.at(video.first).end_in_file > start + step.gap / 2;
           });
  }

  /// A broadcast's timestamps start at an arbitrary value, so only the size of the damage is of use.
  [[nodiscard]] Time leading_loss_length(std::uint64_t bytes) const override {
    return typical_length_of(bytes);
  }

  [[nodiscard]] std::uint64_t unreadable_tail() const override { return damaged_bytes(reader_.damage()); }

  std::map<int, ContinuityState> continuity_;
};

/// Whether the sequence numbers of the Ogg pages that start in [`from`, `to`] skip a page.
bool skips_ogg_pages(const ByteReader& file, std::uint64_t from, std::uint64_t to) {
  constexpr std::size_t page_header_size = 22;
  std::map<std::uint64_t, std::uint64_t> last_numbers;
  // Each page is found by its capture pattern, because a page's size is wrong if its end was cut out.
  for (; from <= to; from = file.find({"OggS\0", 5}, from + 1, to + 1)) {
    const std::string head = file.at(from, page_header_size);
    if (head.size() < page_header_size) {
      break;
    }
    const std::uint64_t serial = little_endian(head.substr(14, 4));
    const std::uint64_t number = little_endian(head.substr(18, 4));
    if (number > std::exchange(last_numbers.try_emplace(serial, number).first->second, number) + 1) {
      return true;
    }
  }
  return false;
}

/// Ogg numbers its pages, which distinguishes missing pages from a pause.
class OggLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  bool check_dropout(const PacketStep& step) override {
    // The gap appears only at the second page after the missing ones, so the search starts one page earlier.
    const std::int64_t from =
        step.track.earlier_position < 0 ? step.track.position : step.track.earlier_position;
    return step.skips_a_frame() && step.gap > min_gap && step.has_positions() &&
           skips_ogg_pages(reader_.bytes(), from, step.packet.pos);
  }
};

template <class Detector>
std::unique_ptr<LossDetector> make_detector(ContainerReader& reader) {
  return std::make_unique<Detector>(reader);
}

}  // namespace

std::unique_ptr<LossDetector> LossDetector::create(ContainerReader& reader) {
  static const std::map<std::string_view, decltype(&mp4_loss_detector)> by_demuxer{
      {"asf", make_detector<AsfLossDetector>},
      {"avi", make_detector<AviLossDetector>},
      {"mov", mp4_loss_detector},
      {"mpeg", make_detector<MpegPsLossDetector>},
      {"mpegts", make_detector<MpegTsLossDetector>},
      {"ogg", make_detector<OggLossDetector>}};
  if (const auto found = by_demuxer.find(reader.format().demuxer); found != by_demuxer.end()) {
    return found->second(reader);
  }
  return reader.format().has(InputFormat::elementary) ? elementary_loss_detector(reader)
                                                      : std::make_unique<LossDetector>(reader);
}

}  // namespace tidepool::pipeline
