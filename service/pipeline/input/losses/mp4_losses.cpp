#include <algorithm>
#include <ranges>
#include <utility>

#include "service/pipeline/input/containers/mp4_boxes.h"
#include "service/pipeline/input/losses/loss_detector.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;
using enum Loss::Cause;

/// The index that libavformat has built from one track's tables.
class SampleIndex {
 public:
  SampleIndex(AVStream& stream, std::uint64_t file_size)
      : stream_(stream), file_size_(file_size), count_(avformat_index_get_entries_count(&stream)) {}

  [[nodiscard]] bool reaches_past_file() const {
    return std::ranges::any_of(std::views::iota(0, count_), [&](int index) { return is_cut_off(at(index)); });
  }

  [[nodiscard]] bool ends_past_file() const { return count_ > 0 && is_cut_off(at(count_ - 1)); }

  /// Adds the samples that lie outside the file, are empty, or have a DTS after `read_until`. With
  /// `stops_at_cut`, all samples after the first unread one count as unread.
  void add_unread(std::int64_t read_until, bool stops_at_cut, Loss::Cause cause,
                  std::vector<Loss>& losses) const {
    // In these codecs an empty sample does not repeat a frame. It means that part of the table was destroyed.
    const AVCodecID codec = stream_.codecpar->codec_id;
    const bool needs_bytes =
        codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC || codec == AV_CODEC_ID_AAC;
    for (int index = 0; index < count_; ++index) {
      const AVIndexEntry sample = at(index);
      const bool unread = is_cut_off(sample) || (sample.timestamp > read_until && sample.size > 0);
      read_until = unread && stops_at_cut ? INT64_MIN : read_until;
      if ((unread || (sample.size == 0 && needs_bytes)) && (sample.flags & AVINDEX_DISCARD_FRAME) == 0) {
        const bool reaches_end = unread || index + 1 == count_;
        add_loss(
            losses,
            {unread ? cause : unreadable, stream_.index, {time_at(index), end_of(index)}, 0, reaches_end});
      }
    }
  }

  /// Adds the samples that are absent from the index, which the demuxer ends at the first invalid table
  /// entry.
  void add_unlisted(const TrackHeader& header, std::vector<Loss>& losses) const {
    const auto length = [&](std::int64_t ticks) { return time_of(ticks, stream_.time_base).value_or(0ns); };
    const Time listed = count_ == 0 ? 0ns : time_at(count_ - 1);
    // An edit may declare a longer duration than the media has after the edit's start.
    const auto edit = std::ranges::find_if(header.edits, &EditEntry::has_media);
    const Time skipped = edit == header.edits.end() ? 0ns : length(*edit->media_start);
    const Time declared =
        std::min(length(stream_.duration), length(static_cast<std::int64_t>(header.media_length)) - skipped);
    if (count_ < stream_.nb_frames &&
        declared - listed > length(static_cast<std::int64_t>(header.longest_sample)) + 500ms) {
      losses.push_back(
          {unreadable, stream_.index, {count_ == 0 ? 0ns : end_of(count_ - 1), declared}, 0, true});
    }
  }

 private:
  [[nodiscard]] AVIndexEntry at(int index) const { return *avformat_index_get_entry(&stream_, index); }
  [[nodiscard]] bool is_cut_off(const AVIndexEntry& sample) const {
    return static_cast<std::uint64_t>(sample.pos) + sample.size > file_size_;
  }
  [[nodiscard]] Time time_at(int index) const {
    return time_of(at(index).timestamp, stream_.time_base).value_or(0ns);
  }
  [[nodiscard]] Time end_of(int index) const {
    return index + 1 < count_ ? time_at(index + 1) : 2 * time_at(index) - time_at(std::max(index - 1, 0));
  }

  AVStream& stream_;
  std::uint64_t file_size_;
  int count_;
};

/// An MP4's tables list every sample, and its segment index every fragment, so they show exactly what is
/// missing.
class Mp4LossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  /// At a gap, looks for fragments that the segment index lists and that do not start with a valid box.
  void inspect(const PacketStep& step) override {
    if (step.packet.dts != AV_NOPTS_VALUE) {
      last_dts_[step.packet.stream_index] = step.packet.dts;
    }
    if (!step.has_positions() || step.gap <= min_gap) {
      return;
    }
    const ByteReader file = reader_.bytes();
    const std::vector<std::uint64_t>& bounds = reader_.header().fragment_bounds;
    for (auto start = std::ranges::upper_bound(bounds, static_cast<std::uint64_t>(step.track.position));
         bounds.end() - start > 1 && std::cmp_less(*start, step.packet.pos); ++start) {
      if (const auto box = mp4::box_at(file, mp4::Box::whole(file), *start); !box || box->end > start[1]) {
        passed_damage_.try_emplace(static_cast<std::int64_t>(*start), start[1] - *start);
      }
    }
  }

  /// Adds the samples that the tables declare and that cannot be read.
  void add_structural_losses(std::vector<Loss>& losses, bool read_to_end) const override {
    const std::uint64_t file_size = reader_.bytes().size();
    const auto any_track = [&](bool (SampleIndex::*test)() const) {
      return std::ranges::any_of(reader_.streams(),
                                 [&](AVStream* stream) { return (SampleIndex{*stream, file_size}.*test)(); });
    };
    const Loss::Cause cause = any_track(&SampleIndex::ends_past_file) ? truncated : unreadable;
    // The demuxer stops reading all tracks at the first sample that lies outside the file.
    const bool stopped = read_to_end && any_track(&SampleIndex::reaches_past_file);
    const Time start = reader_.start().value_or(0ns);
    for (AVStream* stream : reader_.streams()) {
      if (!is_video(*stream) && !is_audio(*stream)) {
        continue;
      }
      const EditListPlayer* player = reader_.player_of(*stream);
      const TrackHeader& header = reader_.header_of(*stream);
      const SampleIndex index{*stream, file_size};
      const auto last = last_dts_.find(stream->index);
      const std::int64_t read_until = last == last_dts_.end() ? INT64_MIN : last->second;
      std::vector<Loss> missing;
      index.add_unread(stopped && player == nullptr ? read_until : INT64_MAX, player != nullptr, cause,
                       missing);
      if (header.fragment_samples == 0) {
        index.add_unlisted(header, missing);
      }
      for (Loss& loss : missing) {
        for (const Span span :
             player == nullptr ? std::vector{loss.span} : player->presentations_of(loss.span)) {
          loss.span = {span.start - start, span.end - start};
          losses.push_back(loss);
        }
      }
    }
  }

  [[nodiscard]] std::uint64_t unreadable_tail() const override {
    const std::vector<std::uint64_t>& bounds = reader_.header().fragment_bounds;
    if (bounds.size() > 1 && std::cmp_less(end_position_, bounds[bounds.size() - 2])) {
      return bytes_after_packets().count();  // The demuxer stopped before the last fragment.
    }
    const std::uint64_t size = reader_.bytes().size();
    const std::uint64_t from = reader_.header().unreadable_from.value_or(size);
    // The segment index can lead the demuxer past the unreadable boxes, which `inspect` has then counted.
    const auto next = std::ranges::lower_bound(bounds, from);
    const bool resumed = next != bounds.end() && passed_damage_.contains(static_cast<std::int64_t>(*next));
    const std::uint64_t tail =
        resumed ? (bytes_after_packets() - (Bytes{size} - Bytes{bounds.back()})).count() : size - from;
    // A short tail is ignored, because some encoders leave a few bytes after the last box.
    return tail > kib(1).count() ? tail : 0;
  }

  /// Missing samples are reported already, so this covers only fragments that cannot be found.
  [[nodiscard]] std::optional<Time> missing_end_length(std::uint64_t missing,
                                                       std::uint64_t tail) const override {
    const bool indexed = !reader_.header().fragment_bounds.empty() && missing + tail > 0;
    return std::max(indexed ? reader_.declared_length().value_or(end_time()) - end_time() : 0ns,
                    typical_length_of(tail));
  }

  /// The DTS of each stream's latest packet, in the stream's time base.
  std::map<int, std::int64_t> last_dts_;
};

}  // namespace

std::unique_ptr<LossDetector> mp4_loss_detector(ContainerReader& reader) {
  return std::make_unique<Mp4LossDetector>(reader);
}

}  // namespace tidepool::pipeline
