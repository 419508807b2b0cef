#include "service/pipeline/output/writer.h"

#include <algorithm>

#include <fmt/core.h>

namespace tidepool::pipeline {
namespace {

Bytes bytes_of(const AVPacket& packet) {
  constexpr Bytes bookkeeping{384};
  return Bytes{static_cast<std::uint64_t>(packet.size)} + bookkeeping;
}

}  // namespace

Writer::Writer(std::unique_ptr<Target> target, const Output& output, std::uint32_t index)
    : path_(output.path), place_{index}, target_(std::move(target)) {}

Writer::Port Writer::add(OutputTrack track) {
  tracks_.push_back(std::move(track));

  lines_.emplace_back();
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
  Line& line = lines_[track];
  line.ended = !packet;
  if (packet) {
    if (line.packets == 0 && caps != nullptr) {
      if ((packet->flags & AV_PKT_FLAG_KEY) == 0) {
        state_ = fail(errc::output_incomplete, "the encoder's first frame is not a keyframe");
        return state_;
      }
      tracks_[track].describe(caps, *packet);
    }
    ++line.packets;
    line.end = std::max<Time>(line.end, Time{packet->pts + packet->duration});
    waiting_bytes_ += bytes_of(*packet);
    line.waiting.push_back(std::move(packet));
  }
  state_ = pass_on_locked().map_error([&](Error error) { return place_.locate(std::move(error)); });
  return state_;
}

Result<> Writer::pass_on_locked() {
  while (waiting_bytes_ > Bytes{} && !must_wait_locked()) {
    if (!zero_) {
      zero_ = zero_locked();
      if (auto begun = target_->begin(tracks_, labels_, *zero_); !begun) {
        return begun;
      }
    }
    const auto next = std::ranges::min_element(lines_, {}, [](const Line& line) {
      return line.waiting.empty() ? INT64_MAX : line.waiting.front()->dts;
    });
    const auto track = static_cast<std::size_t>(next - lines_.begin());
    Packet packet = std::move(next->waiting.front());
    next->waiting.pop_front();
    waiting_bytes_ = waiting_bytes_ - bytes_of(*packet);
    if (tracks_[track].is(AVMEDIA_TYPE_SUBTITLE) && packet->pts < zero_->count()) {
      packet->duration -= zero_->count() - packet->pts;
      packet->pts = packet->dts = zero_->count();
      if (packet->duration <= 0) {
        continue;
      }
    }
    if (auto written = target_->write(track, std::move(packet)); !written) {
      return written;
    }
  }
  return {};
}

bool Writer::must_wait_locked() const {
  for (std::size_t track = 0; track < lines_.size(); ++track) {
    const Line& line = lines_[track];
    // No header can be written without a video track's first frame.
    const bool undescribed = tracks_[track].is(AVMEDIA_TYPE_VIDEO) && line.packets == 0;
    const bool lags = line.waiting.empty() && !line.ended && !tracks_[track].is(AVMEDIA_TYPE_SUBTITLE);
    if (undescribed || (lags && waiting_bytes_ <= interleaving_bytes)) {
      return true;
    }
  }
  return false;
}

Time Writer::zero_locked() const {
  const Container::Start start = container_of(path_)->start;
  std::optional<Time> zero;
  for (std::size_t track = 0; track < lines_.size(); ++track) {
    if (lines_[track].waiting.empty() || tracks_[track].is(AVMEDIA_TYPE_SUBTITLE)) {
      continue;
    }
    const AVPacket& first = *lines_[track].waiting.front();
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
  Report::File file{path_};
  for (std::size_t track = 0; track < lines_.size() && state_; ++track) {
    if (tracks_[track].is(AVMEDIA_TYPE_VIDEO)) {
      file.frames = lines_[track].packets;
      state_ = file.frames == frames ? state_
                                     : fail(errc::output_incomplete,
                                            fmt::format("'{}' has {} video frames, and should have {}",
                                                        path_.filename().string(), file.frames, frames));
    }
  }
  if (state_ && !zero_) {
    return fail(errc::input_corrupt,
                fmt::format("none of the sound for '{}' could be decoded", path_.filename().string()),
                "/input");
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

Result<> Writer::publish() {
  return target_->publish().map_error([&](Error error) { return place_.locate(std::move(error)); });
}

}  // namespace tidepool::pipeline
