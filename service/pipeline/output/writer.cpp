#include "service/pipeline/output/writer.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/libav/captions.h"
#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {

Writer::Writer(std::unique_ptr<Target> target, const Destination& destination, std::uint32_t index,
               OnGrowth on_growth)
    : destination_(destination),
      place_{index},
      on_growth_(std::move(on_growth)),
      target_(std::move(target)) {}

Writer::Port Writer::add(OutputTrack track) {
  tracks_.push_back(std::move(track));

  lines_.emplace_back(destination_);
  return {this, tracks_.size() - 1};
}

Writer::Count Writer::Port::count() const {
  const Line& line = writer_->lines_[track_];
  return {line.packets, line.end};
}

Result<> Writer::write(std::size_t track, Packet packet, const GstCaps* caps) {
  const std::scoped_lock lock{mutex_};
  if (!state_) {
    return state_;
  }
  lines_[track].ended = !packet;
  state_ = (packet ? queue_locked(track, std::move(packet), caps) : Result<>{})
               .and_then([&] { return pass_on_locked(); })
               .map_error([&](Error error) { return place_.locate(std::move(error)); });
  return state_;
}

Result<> Writer::queue_locked(std::size_t track, Packet packet, const GstCaps* caps) {
  Line& line = lines_[track];
  if (line.packets == 0 && caps != nullptr) {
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
  ++line.packets;
  line.end = std::max<Time>(line.end, Time{packet->pts + packet->duration});
  Bytes in_memory;
  for (const Line& each : lines_) {
    in_memory += each.waiting.memory();
  }
  return line.waiting.push(std::move(packet), in_memory < interleaving_bytes);
}

Result<> Writer::pass_on_locked() {
  Result<> written;
  while (written && knows_next_locked()) {
    if (!zero_) {
      zero_ = zero_locked();
      written = grow(labels_.fonts.size()).and_then([&] { return target_->begin(tracks_, labels_, *zero_); });
    }
    written = written.and_then([&] { return write_first_locked(); });
  }
  return written;
}

Result<> Writer::write_first_locked() {
  const auto next = std::ranges::min_element(lines_, {}, [](const Line& line) {
    return line.waiting.empty() ? INT64_MAX : line.waiting.front().dts;
  });
  const auto track = static_cast<std::size_t>(next - lines_.begin());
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

/// Nothing waits for a subtitle, and no output begins with subtitles alone.
bool Writer::knows_next_locked() const {
  bool any = false;
  for (std::size_t track = 0; track < lines_.size(); ++track) {
    const Line& line = lines_[track];
    const bool sparse = tracks_[track].is(AVMEDIA_TYPE_SUBTITLE);
    // A video that ends with no frame has no description, and fails the job.
    if (!sparse && line.waiting.empty() &&
        (!line.ended || (tracks_[track].is(AVMEDIA_TYPE_VIDEO) && line.packets == 0))) {
      return false;
    }
    any = any || (!line.waiting.empty() && (!sparse || zero_));
  }
  return any;
}

Time Writer::zero_locked() const {
  const Container::Start start = container().start;
  std::optional<Time> zero;
  for (std::size_t track = 0; track < lines_.size(); ++track) {
    if (lines_[track].waiting.empty() || tracks_[track].is(AVMEDIA_TYPE_SUBTITLE)) {
      continue;
    }
    const AVPacket& first = lines_[track].waiting.front();
    const AVCodecParameters& codec = *tracks_[track].codec;
    Time time{start == Container::Start::first_decoded ? first.dts : first.pts};
    if (start == Container::Start::content && tracks_[track].is(AVMEDIA_TYPE_AUDIO)) {
      // Copied sound before the source's own start is priming too.
      time = std::max(time + time_of(codec.initial_padding, {1, codec.sample_rate}).value_or(Time{}), Time{});
    }
    zero = std::min(time, zero.value_or(time));
  }
  return zero.value_or(Time{});
}

Result<Report::File> Writer::finish(std::uint64_t frames) {
  const std::scoped_lock lock{mutex_};
  Report::File file{destination_.path()};
  for (std::size_t track = 0; track < lines_.size() && state_; ++track) {
    if (tracks_[track].is(AVMEDIA_TYPE_VIDEO)) {
      file.frames = lines_[track].packets;
      state_ = file.frames == frames ? state_
                                     : fail(errc::output_incomplete,
                                            fmt::format("'{}' has {} video frames, and should have {}",
                                                        destination_.shown_path(), file.frames, frames));
    }
  }
  if (state_ && zero_ && !std::ranges::all_of(lines_, &PacketQueue::empty, &Line::waiting)) {
    return fail(errc::output_incomplete,
                fmt::format("a track of '{}' did not end", destination_.shown_path()));
  }
  if (state_ && !zero_) {
    return fail(errc::invalid_job,
                fmt::format("'{}' would be empty: there is no sound in the part of the input that it takes",
                            destination_.shown_path()),
                output_field("path", place_.output));
  }
  return state_
      .and_then([&] {
        return target_->finish().map_error([&](Error error) { return place_.locate(std::move(error)); });
      })
      .map([&](Bytes size) {
        file.size = size;
        return file;
      });
}

Result<Staged> Writer::stage() {
  return target_->stage().map_error([&](Error error) { return place_.locate(std::move(error)); });
}

}  // namespace tidepool::pipeline
