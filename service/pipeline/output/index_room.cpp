#include "service/pipeline/output/index_room.h"

#include <algorithm>

namespace tidepool::pipeline {
namespace {

/// A chunk is a run of one track's packets, of at most 1 MiB. It has an offset, and may begin a new count.
constexpr Bytes chunk_entry_bytes{20};
constexpr Bytes bytes_per_chunk = kib(512);

/// Every sample has a size, and at worst its own duration. A frame may also have a composition offset and
/// flags, and the muxer fills the gaps between subtitles with samples of its own.
constexpr Bytes sample_entry_bytes(AVMediaType type) {
  return Bytes{type == AVMEDIA_TYPE_VIDEO ? 26U : type == AVMEDIA_TYPE_AUDIO ? 13U : 64U};
}

}  // namespace

IndexRoom::IndexRoom(std::span<const OutputTrack> tracks, const FileMetadata& metadata) {
  const auto copy = std::ranges::find_if(tracks, &OutputTrack::copied);
  if (copy == tracks.end()) {
    return;
  }
  needed_ = kib(16);
  for (const auto& [name, value] : metadata.tags) {
    needed_ += Bytes{64 + value.size()};
  }
  for (const FileMetadata::Chapter& chapter : metadata.chapters) {
    needed_ += Bytes{64 + chapter.title.size()};
  }
  // The length may be an estimate, and the frame rate an average.
  const double seconds = in_seconds(copy->expected_length) * 1.05;
  const auto count_at = [&](double rate) { return static_cast<std::uint64_t>(seconds * rate); };
  const std::uint64_t frames = count_at(av_q2d(copy->frame_rate));
  Bytes samples = chunk_entry_bytes * (copy->expected_size.count() / bytes_per_chunk.count());
  for (const OutputTrack& track : tracks) {
    needed_ += kib(4) + Bytes{track.title.size() + 2 * extradata_of(*track.codec).size()};
    for (const auto& [type, bytes] : track.side_data) {
      needed_ += Bytes{bytes.size()};
    }
    constexpr double usual_audio_packet_rate = 50;
    const std::uint64_t packets =
        track.copied ? frames : count_at(track.is(AVMEDIA_TYPE_AUDIO) ? usual_audio_packet_rate : 1);
    samples += sample_entry_bytes(track.codec->codec_type) * packets +
               chunk_entry_bytes * (tracks.size() > 1 ? std::min(packets, frames) : 0);
  }
  if (const Bytes room = needed_ + samples;
      copy->expected_size >= mib(32) && room <= std::min(copy->expected_size / 100, mib(256))) {
    size_ = room;
  }
}

void IndexRoom::count(std::size_t track, AVMediaType type, Bytes size) {
  needed_ += sample_entry_bytes(type) + chunk_entry_bytes * size.count() / bytes_per_chunk.count();
  needed_ += std::exchange(last_track_, track) == track ? Bytes{} : chunk_entry_bytes;
}

}  // namespace tidepool::pipeline
