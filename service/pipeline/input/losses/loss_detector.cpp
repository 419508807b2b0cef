#include "service/pipeline/input/losses/loss_detector.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "service/pipeline/input/timeline.h"

namespace tidepool::pipeline {

using namespace std::chrono_literals;

bool LossDetector::PacketStep::skips_a_frame() const {
  const Time frame = time_of(packet.duration, stream.time_base).value_or(0ns);
  return frame > 0ns && gap >= frame * 3 / 4;
}

Time LossDetector::take(const AVStream& stream, const AVPacket& packet) {
  const InputFormat& format = reader_.format();
  TrackReadState& track = tracks_[packet.stream_index];
  // Matroska stores only presentation times.
  const std::optional<Time> time = format.has(InputFormat::indexed)
                                       ? presentation_time(packet, stream.time_base)
                                       : decoding_time(packet, stream.time_base);
  const Time gap = time && track.end_in_file ? *time - *track.end_in_file : 0ns;
  // In MXF the DTS jumps one packet after the PTS, when the track's end on the timeline is past the gap.
  const bool shows_late = format.has(InputFormat::gapless) && gap > 0ns;
  const PacketStep step{stream, packet, track, gap,
                        shows_late ? *track.end_in_file - reader_.start().value_or(0ns) : track.end};
  inspect(step);
  collect_damage(packet);
  first_time_ = first_time_ ? first_time_ : time;

  // A packet without a timestamp cannot show a gap, so the damage before it is left for the next that has
  // one.
  const bool measurable = packet.pos >= 0 && (time || format.has(InputFormat::counted_times));
  Time lost = measurable ? lost_to_damage(step, track) : 0ns;
  if (lost == 0ns && check_dropout(step)) {
    lost = step.gap;
    add_loss(losses_, step.gap_as_loss());
  }
  if (measurable && packet.pos != track.position) {
    track.earlier_position = std::exchange(track.position, packet.pos);
  }
  if (time) {
    const Time end = *time + time_of(packet.duration, stream.time_base).value_or(0ns);
    track.end_in_file =
        format.has(InputFormat::clock_jumps) ? end : std::max(end, track.end_in_file.value_or(end));
  }
  end_position_ = std::max(end_position_, packet.pos + packet.size);
  ++packets_;
  last_packet_truncated_ = (packet.flags & AV_PKT_FLAG_CORRUPT) != 0;
  return lost;
}

void LossDetector::note_placed(const AVPacket& packet) {
  TrackReadState& track = tracks_[packet.stream_index];
  const Time start =
      reader_.format().has(InputFormat::untimed) ? track.end : presentation_time(packet).value_or(track.end);
  const Time end = start + Time{packet.duration};
  track.end = std::max(track.end, end);
  covered_ = {covered_ ? covered_->start : start, std::max(end, covered_ ? covered_->end : end)};
  packet_bytes_ += static_cast<std::uint64_t>(packet.size);
}

/// Moves the damage that lies before the packet from the reader's map to `passed_damage_`.
void LossDetector::collect_damage(const AVPacket& packet) {
  // Demuxers also log harmless errors. After one of those, the next packet follows within its header's size.
  constexpr std::uint64_t max_packet_header = 64;
  constexpr std::size_t max_entries = 10'000;
  DamageMap& damage = reader_.damage();
  const auto passed = damage.upper_bound(packet.pos);
  if (passed == damage.begin()) {
    return;
  }
  const auto [position, size] = *damage.begin();
  const std::uint64_t bytes =
      size > 0 ? damaged_bytes(damage, position - 1, packet.pos) : packet.pos - position;
  damage.erase(damage.begin(), passed);
  if (packets_ == 0) {
    leading_damage_ = bytes;
  } else if (bytes > max_packet_header) {
    passed_damage_[packet.pos] += bytes;
  }
  if (passed_damage_.size() > max_entries) {
    passed_damage_.erase(passed_damage_.begin());
  }
}

/// Records a loss for damage since the track's previous packet. Returns the gap if it measures that loss.
Time LossDetector::lost_to_damage(const PacketStep& step, TrackReadState& track) {
  const Time gap = step.gap;
  const std::uint64_t bytes =
      track.position < 0 ? 0 : damaged_bytes(passed_damage_, track.position, step.packet.pos);
  if (bytes == 0) {
    const bool late =
        track.packets_near_damage > 0 && gap > 10ms && gap <= max_length_of(track.damaged_bytes);
    track.packets_near_damage = late ? 0 : std::max(track.packets_near_damage - 1, 0);
    if (late) {
      add_loss(losses_, step.gap_as_loss());
    }
    return late ? gap : 0ns;
  }
  track.damaged_bytes = bytes;
  track.packets_near_damage = max_late_packets;
  // If the timestamps cannot show how much time the damage held, that is estimated from its size.
  const bool measured = !reader_.format().has(InputFormat::counted_times) &&
                        gap >= -InputTimeline::max_step_back && gap <= max_length_of(bytes);
  const Time length = measured ? std::max(gap, 0ns) : typical_length_of(bytes);
  add_loss(losses_,
           {Loss::Cause::unreadable, step.packet.stream_index, {track.end, track.end + length}, bytes});
  return measured ? length : 0ns;
}

bool LossDetector::check_dropout(const PacketStep& step) {
  return reader_.format().has(InputFormat::gapless) && step.skips_a_frame();
}

std::uint64_t LossDetector::damaged_bytes(const DamageMap& damage, std::int64_t after, std::int64_t up_to) {
  std::uint64_t bytes = 0;
  for (auto range = damage.upper_bound(after); range != damage.end() && range->first <= up_to; ++range) {
    bytes += range->second;
  }
  return bytes;
}

Bytes LossDetector::bytes_after_packets() const {
  return Bytes{reader_.bytes().size()} - Bytes{static_cast<std::uint64_t>(end_position_)};
}

Time LossDetector::typical_length_of(std::uint64_t bytes) const {
  if (!covered_ || packet_bytes_ == 0) {
    return 0ns;
  }
  // The time of earlier losses is subtracted, because none of the bytes that were read belong to it.
  Time length = covered_->length();
  for (const Loss& loss : losses_ | std::views::take(100)) {
    const bool bridged =
        !reader_.format().has(InputFormat::counted_times) && loss.track == losses_.front().track;
    length -= bridged && loss.span.length() < length ? loss.span.length() : 0ns;
  }
  const double seconds = in_seconds(length) * static_cast<double>(bytes) / static_cast<double>(packet_bytes_);
  return std::chrono::round<Time>(Seconds{std::min(seconds, 1e7)});
}

Time LossDetector::max_length_of(std::uint64_t bytes) const {
  constexpr int max_bitrate_ratio = 100;
  const bool bitrate_known = covered_ && covered_->length() >= 1s;
  return bitrate_known ? typical_length_of(bytes) * max_bitrate_ratio + 1s : Time{24h};
}

std::vector<Loss> LossDetector::losses(bool read_to_end, std::span<const Loss> decoder_losses) const {
  std::vector<Loss> all;
  // The timeline starts at the first packet, so a loss before that packet is placed at zero.
  if (const Time length = leading_loss_length(leading_damage_);
      leading_damage_ > 0 && length > length_precision) {
    all.push_back({Loss::Cause::unreadable, -1, {0ns, length}, leading_damage_});
  }
  all.insert(all.end(), losses_.begin(), losses_.end());
  add_structural_losses(all, read_to_end);
  if (read_to_end) {
    add_missing_end(all);
  }
  all.insert(all.end(), decoder_losses.begin(), decoder_losses.end());
  return all;
}

Time LossDetector::leading_loss_length(std::uint64_t bytes) const {
  return std::min(first_time_.value_or(0ns), max_length_of(bytes) - 1s);
}

std::uint64_t LossDetector::unreadable_tail() const {
  const Bytes rest = bytes_after_packets();
  if (!reader_.damage().empty()) {
    return rest.count();
  }
  // A demuxer can also mistake damage for the end of the file. That shows as more bytes after the packets
  // than an index, tags and attachments would take.
  Bytes trailer = kib(16) + Bytes{64} * packets_;
  for (const Attachment& attachment : reader_.header().attachments) {
    trailer += Bytes{attachment.size};
  }
  return reader_.declared_length() && rest > trailer ? rest.count() : 0;
}

std::optional<Time> LossDetector::missing_end_length(std::uint64_t missing, std::uint64_t tail) const {
  const std::optional<Time> declared = reader_.declared_length();
  if (!declared) {
    return typical_length_of(missing + tail);
  }
  Time shortfall = *declared - end_time();
  for (const Loss& loss : losses_) {
    // If timestamps are generated by counting packets, every earlier loss has moved the end forward too.
    shortfall -= reader_.format().has(InputFormat::counted_times) ? loss.span.length() : 0ns;
  }
  if (missing == 0 && tail > 0) {
    // The tail's size limits the loss, because the declared duration may be that of a subtitle.
    const Time length = std::min(shortfall, max_length_of(tail));
    const bool only_trailer = reader_.damage().empty() && length <= length_precision;
    return only_trailer ? std::nullopt : std::optional{length};
  }
  const bool ends_early = last_packet_truncated_ || shortfall > length_precision;
  return missing > 0 || (!reader_.header().declared_size && ends_early) ? shortfall : 0ns;
}

void LossDetector::add_missing_end(std::vector<Loss>& losses) const {
  const std::uint64_t missing =
      (reader_.header().declared_size.value_or(Bytes{}) - Bytes{reader_.bytes().size()}).count();
  const std::uint64_t tail = unreadable_tail();
  const std::optional<Time> length = missing_end_length(missing, tail);
  const Span span{end_time(), end_time() + std::max(length.value_or(0ns), 0ns)};
  if (missing > 0 || (tail == 0 && span.length() > 0ns)) {
    losses.push_back({Loss::Cause::truncated, -1, span, missing, true});
  } else if (tail > 0 && length) {
    losses.push_back({Loss::Cause::unreadable, -1, span, tail, true});
  }
}

}  // namespace tidepool::pipeline
