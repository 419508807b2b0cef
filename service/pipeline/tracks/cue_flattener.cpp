#include "service/pipeline/tracks/cue_flattener.h"

#include <algorithm>

namespace tidepool::pipeline {
namespace {

std::int64_t end_of(const Packet& cue) { return cue->pts + cue->duration; }

/// A mov_text cue consists of a two-byte length, the text, and then the styles.
std::string_view text_of(const AVPacket& cue) {
  const std::string_view bytes = bytes_of(cue);
  return bytes.size() < 2 ? std::string_view{}
                          : bytes.substr(2, cue.data[0] * std::size_t{256} + cue.data[1]);
}

}  // namespace

std::vector<Packet> CueFlattener::take(Packet cue) {
  const std::int64_t next = cue ? std::max(cue->pts, settled_) : INT64_MAX;
  std::vector<Packet> parts;
  while (true) {
    std::erase_if(showing_, [&](const Packet& shown) { return end_of(shown) <= settled_; });
    if (showing_.empty() || settled_ == next) {
      break;
    }
    const std::int64_t end = std::min(next, end_of(*std::ranges::min_element(showing_, {}, end_of)));
    AVPacket& part = *parts.emplace_back(joined());
    part.pts = part.dts = settled_;
    part.duration = end - settled_;
    part.flags = AV_PKT_FLAG_KEY;
    settled_ = end;
  }
  settled_ = next;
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
  return new_packet(
      std::string{static_cast<char>(text.size() / 256), static_cast<char>(text.size() % 256)}.append(text));
}

}  // namespace tidepool::pipeline
