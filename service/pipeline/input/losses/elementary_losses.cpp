#include <algorithm>
#include <utility>

extern "C" {
#include <libavutil/imgutils.h>
}

#include "service/pipeline/input/containers/id3.h"
#include "service/pipeline/input/losses/loss_detector.h"

namespace tidepool::pipeline {
namespace {

/// Returns the size of an uncompressed picture, or zero if the stream's parser does not know it.
int raw_picture_size(const AVStream& stream) {
  const AVCodecParserContext* parser = is_video(stream) ? av_stream_get_parser(&stream) : nullptr;
  return parser == nullptr || parser->width <= 0 || parser->height <= 0
             ? 0
             : std::max(av_image_get_buffer_size(static_cast<AVPixelFormat>(parser->format), parser->width,
                                                 parser->height, 1),
                        0);
}

/// Returns the size of the ADTS frame or ID3v2 tag at the start of `head`, or zero if there is none.
std::uint64_t adts_unit_size(std::string_view head) {
  if (head.size() < 10) {
    return 0;
  }
  if (head.starts_with("ID3")) {
    return id3v2_size(head);
  }
  return big_endian(head.substr(0, 2)) >> 4U == 0xfff ? big_endian(head.substr(3, 3)) >> 5U & 0x1fffU : 0;
}

/// Finds the ranges before `to` that are neither ADTS frames nor tags. The key of each is the total size of
/// the frames before it.
DamageMap find_adts_damage(const ByteReader& file, std::uint64_t to) {
  DamageMap damage;
  std::int64_t frame_bytes = 0;
  for (std::uint64_t from = 0; from < to;) {
    const std::string head = file.at(from, 10);
    if (head.empty() || head.starts_with("APETAGEX") ||
        (head.starts_with("TAG") && file.size() - from == 128)) {
      break;
    }
    const std::uint64_t size = adts_unit_size(head);
    const std::uint64_t next = size > 0 ? from + size : file.find("\xff", from + 1, to);
    // Bytes before the first frame are a tag's padding, or the rest of the frame in which a capture began.
    if (size == 0 && frame_bytes > 0) {
      damage[frame_bytes] += next - from;
    }
    frame_bytes += head.starts_with("ID3") ? 0 : static_cast<std::int64_t>(size);
    from = next;
  }
  return damage;
}

/// In a raw elementary stream, the parser includes junk in a packet. Such a packet is recognised by being
/// mostly zeros, or larger than any picture could be. The ADTS demuxer skips junk instead.
class ElementaryLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  static constexpr std::uint64_t min_junk = 4096;

  void inspect(const PacketStep& step) override {
    // Encoders pad frames to keep a constant bitrate, but never to this many times the average size.
    constexpr std::uint64_t padding_factor = 8;
    const AVPacket& packet = step.packet;
    const std::uint64_t size = packet.size;
    const std::uint64_t largest_keyframe = largest_keyframe_;
    largest_keyframe_ = std::max(largest_keyframe, (packet.flags & AV_PKT_FLAG_KEY) != 0 ? size : 0);
    if (packets_ == 0) {
      return;
    }
    // The size is remembered, because libavformat closes the parser before it returns the last packet.
    int& raw_size = raw_picture_sizes_[packet.stream_index];
    if (const int current = raw_picture_size(step.stream); current > 0) {
      raw_size = current;
    }
    const std::uint64_t max_padding = std::max(min_junk, padding_factor * packet_bytes_ / packets_);
    if (size <= max_padding) {
      return;
    }
    const std::uint64_t zeros = std::count(packet.data, packet.data + packet.size, 0);
    const bool oversized = size > 2 * largest_keyframe && raw_size > 0 && packet.size / 3 > raw_size / 2;
    const std::uint64_t junk = oversized ? size : zeros > max_padding && 2 * zeros > size ? zeros : 0;
    if (junk > 0) {
      const Time start = step.track.end;
      add_loss(
          losses_,
          {Loss::Cause::unreadable, packet.stream_index, {start, start + typical_length_of(junk)}, junk});
      // Junk must not count towards the bitrate.
      packet_bytes_ -= junk;
    }
  }

  /// The position of an ADTS packet counts only the frames before it, so skipped bytes show only in the
  /// total.
  void add_structural_losses(std::vector<Loss>& losses, bool /*read_to_end*/) const override {
    const std::int64_t read = avio_tell(reader_.context().pb);
    if (reader_.format().demuxer != "aac" || std::cmp_less(read, packet_bytes_ + min_junk)) {
      return;
    }
    for (const auto& [frame_bytes, junk] : find_adts_damage(reader_.bytes(), read)) {
      const Time start = typical_length_of(frame_bytes);
      add_loss(losses, {Loss::Cause::unreadable, 0, {start, start + typical_length_of(junk)}, junk});
    }
  }

  std::uint64_t largest_keyframe_ = 0;
  std::map<int, int> raw_picture_sizes_;
};

}  // namespace

std::unique_ptr<LossDetector> elementary_loss_detector(ContainerReader& reader) {
  return std::make_unique<ElementaryLossDetector>(reader);
}

}  // namespace tidepool::pipeline
