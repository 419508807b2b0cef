#include "service/pipeline/tracks/cue_flattener.h"

#include <algorithm>

#include "service/pipeline/byte_order.h"

namespace tidepool::pipeline {
namespace {

std::int64_t end_of(const Packet& cue) { return cue->pts + cue->duration; }

/// A mov_text cue consists of a two-byte length, the text, and then the styles.
std::string_view text_of(const AVPacket& cue) {
  const std::string_view bytes = bytes_of(cue);
  return bytes.size() < 2 ? std::string_view{} : bytes.substr(2, big_endian(bytes.substr(0, 2)));
}

}  // namespace

std::vector<Packet> CueFlattener::take(Packet cue) {
  const std::int64_t next = cue ? std::max(cue->pts, output_end_) : INT64_MAX;
  std::vector<Packet> parts;
  while (true) {
    std::erase_if(showing_, [&](const Packet& shown) { return end_of(shown) <= output_end_; });
    if (showing_.empty() || output_end_ == next) {
      break;
    }
    const std::int64_t end = std::min(next, end_of(*std::ranges::min_element(showing_, {}, end_of)));
    AVPacket& part = *parts.emplace_back(joined());
    part.pts = part.dts = output_end_;
    part.duration = end - output_end_;
    part.flags = AV_PKT_FLAG_KEY;
    output_end_ = end;
  }
  output_end_ = next;
  if (cue) {
    showing_.push_back(std::move(cue));
  }
  return parts;
}

/// Joins the text of the cues on screen. Styles are kept only if there is a single cue.
Packet CueFlattener::joined() const {
  if (showing_.size() == 1) {
    return allocated(av_packet_clone(showing_.front().get()));
  }
  std::string text;
  for (const Packet& cue : showing_) {
    if (text.size() + text_of(*cue).size() < UINT16_MAX) {
      text.append(text.empty() ? "" : "\n").append(text_of(*cue));
    }
  }
  return new_packet(big_endian_bytes(text.size(), 2) + text);
}

}  // namespace tidepool::pipeline
