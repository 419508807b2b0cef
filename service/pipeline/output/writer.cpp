#include "service/pipeline/output/writer.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/libav/captions.h"
#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {

OutputWriter::OutputWriter(std::unique_ptr<OutputTarget> target, const Destination& destination,
                           OnGrowth on_growth)
    : destination_(destination), on_growth_(std::move(on_growth)), target_(std::move(target)) {}

OutputWriter::Port OutputWriter::add(OutputTrack track) {
  TrackQueue& queue = queues_.emplace_back(destination_);
  // A video track whose count is never set then fails, instead of going unchecked.
  if (track.is(AVMEDIA_TYPE_VIDEO)) {
    queue.expected = 0;
  }
  tracks_.push_back(std::move(track));
  return {this, tracks_.size() - 1};
}

void OutputWriter::drop_tags() {
  metadata_ = {.fonts = std::move(metadata_.fonts), .names_muxer = false};
  for (OutputTrack& track : tracks_) {
    track.title.clear();
  }
}

void OutputWriter::Port::describe(const std::function<void(OutputTrack&)>& complete) const {
  const std::scoped_lock lock{writer_->mutex_};
  complete(writer_->tracks_[track_]);
}

OutputWriter::TrackProgress OutputWriter::Port::progress() const {
  const TrackQueue& queue = writer_->queues_[track_];
  return {queue.packets, queue.end};
}

Result<> OutputWriter::write(std::size_t track, Packet packet, const GstCaps* caps) {
  const std::scoped_lock lock{mutex_};
  if (!state_) {
    return state_;
  }
  queues_[track].ended = !packet;
  state_ = (packet ? queue_locked(track, std::move(packet), caps) : Result<>{})
               .and_then([&] { return drain_locked(); })
               .map_error([&](Error error) { return destination_.locate(std::move(error)); });
  return state_;
}

Result<> OutputWriter::queue_locked(std::size_t track, Packet packet, const GstCaps* caps) {
  TrackQueue& queue = queues_[track];
  if (queue.packets == 0 && caps != nullptr) {
    if ((packet->flags & AV_PKT_FLAG_KEY) == 0) {
      return fail(errc::output_incomplete, "the encoder's first frame is not a keyframe");
    }
    tracks_[track].describe(caps, *packet);
  }
  if (has_nal_units(tracks_[track].codec->codec_id)) {
    tracks_[track].caption_services.merge(caption_services(caption_data_in(bytes_of(*packet))));
  }
  // A transport stream pads each packet, and repeats its tables. Other containers add a header and an index
  // entry.
  const Bytes size{static_cast<std::uint64_t>(packet->size)};
  if (Result<> grown = grow(size + (container().is_muxed_by("mpegts") ? size / 32 + Bytes{376} : Bytes{24}));
      !grown) {
    return grown;
  }
  ++queue.packets;
  queue.end = std::max<Time>(queue.end, Time{packet->pts + packet->duration});
  Bytes in_memory;
  for (const TrackQueue& each : queues_) {
    in_memory += each.waiting.memory();
  }
  return queue.waiting.push(std::move(packet), in_memory < interleaving_bytes);
}

Result<> OutputWriter::drain_locked() {
  Result<> written;
  // A subtitle file's cues already count from its zero, and it is written even if it has none. A
  // storyboard has the same extension, but its track is video.
  if (!zero_ && container().is_subtitle_file() && tracks_.front().is(AVMEDIA_TYPE_SUBTITLE)) {
    written = target_->begin(tracks_, metadata_, zero_.emplace());
  }
  while (written && can_write_next_locked()) {
    if (!zero_) {
      zero_ = start_time_locked();
      written =
          grow(metadata_.fonts.size()).and_then([&] { return target_->begin(tracks_, metadata_, *zero_); });
    }
    written = written.and_then([&] { return write_first_locked(); });
  }
  return written;
}

Result<> OutputWriter::write_first_locked() {
  const auto next = std::ranges::min_element(queues_, {}, [](const TrackQueue& queue) {
    return queue.waiting.empty() ? INT64_MAX : queue.waiting.front().dts;
  });
  const auto track = static_cast<std::size_t>(next - queues_.begin());
  return next->waiting.pop().and_then([&](Packet packet) -> Result<> {
    if (tracks_[track].is(AVMEDIA_TYPE_SUBTITLE) && packet->pts < zero_->count()) {
      packet->duration -= zero_->count() - packet->pts;
      packet->pts = packet->dts = zero_->count();
      if (packet->duration <= 0) {
        return {};
      }
    }
    return target_->write(track, std::move(packet));
  });
}

/// Subtitles are sparse, so the other tracks do not wait for them, and they cannot begin an output.
bool OutputWriter::can_write_next_locked() const {
  bool any = false;
  for (std::size_t track = 0; track < queues_.size(); ++track) {
    const TrackQueue& queue = queues_[track];
    const bool sparse = tracks_[track].is(AVMEDIA_TYPE_SUBTITLE);
    // A video track that ends without a frame has no codec parameters, so it is never muxed and the job
    // fails.
    if (!sparse && queue.waiting.empty() &&
        (!queue.ended || (tracks_[track].is(AVMEDIA_TYPE_VIDEO) && queue.packets == 0))) {
      return false;
    }
    any = any || (!queue.waiting.empty() && (!sparse || zero_));
  }
  return any;
}

Time OutputWriter::start_time_locked() const {
  const Container::Start start = container().start;
  std::optional<Time> zero;
  for (std::size_t track = 0; track < queues_.size(); ++track) {
    if (queues_[track].waiting.empty() || tracks_[track].is(AVMEDIA_TYPE_SUBTITLE)) {
      continue;
    }
    const AVPacket& first = queues_[track].waiting.front();
    const AVCodecParameters& codec = *tracks_[track].codec;
    Time time = start == Container::Start::first_decoded
                    ? Time{first.dts}
                    : tracks_[track].first_shown.value_or(Time{first.pts});
    if (start == Container::Start::content && tracks_[track].is(AVMEDIA_TYPE_AUDIO)) {
      // Copied audio from before the source's own start also counts as priming.
      time = std::max(time + time_of(codec.initial_padding, {1, codec.sample_rate}).value_or(Time{}), Time{});
    }
    zero = std::min(time, zero.value_or(time));
  }
  return zero.value_or(Time{});
}

Result<Report::File> OutputWriter::finish() {
  const std::scoped_lock lock{mutex_};
  Report::File file{.path = destination_.location.text(), .start = start_};
  for (std::size_t track = 0; track < queues_.size() && state_; ++track) {
    const bool is_video_track = tracks_[track].is(AVMEDIA_TYPE_VIDEO);
    const std::uint64_t packets = queues_[track].packets;
    file.frames = is_video_track ? queues_[track].frames.value_or(packets) : file.frames;
    if (const std::uint64_t expected = queues_[track].expected.value_or(packets); packets != expected) {
      state_ = fail(errc::output_incomplete,
                    fmt::format("'{}' has {} {}, and should have {}", destination_.shown_path(), packets,
                                is_video_track ? "video frames" : "packets in a track", expected));
    }
  }
  if (!state_) {
    return fail(state_.error());
  }
  if (!zero_) {
    return fail(errc::invalid_job,
                fmt::format("'{}' would be empty: there is no audio in the part of the input that it takes",
                            destination_.shown_path()),
                output_field("path", destination_.index));
  }
  if (!std::ranges::all_of(queues_, &PacketQueue::empty, &TrackQueue::waiting)) {
    return fail(errc::output_incomplete,
                fmt::format("a track of '{}' did not end", destination_.shown_path()));
  }
  const Result<Bytes> size = target_->finish();
  if (!size) {
    return fail(destination_.locate(size.error()));
  }
  file.size = *size;
  file.start = start_;
  return file;
}

Result<ReceiptEntry> OutputWriter::stage() {
  return target_->stage().map_error([&](Error error) { return destination_.locate(std::move(error)); });
}

}  // namespace tidepool::pipeline
