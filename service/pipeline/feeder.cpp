#include "service/pipeline/feeder.h"

#include <algorithm>

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

// Frames are shown up to this much later than the keyframe that follows them in the file.
constexpr Time lead_in = 1s;
constexpr Time long_without_video = 60s;

std::optional<Time> time_in(const AVPacket& packet) {
  return time_of(packet.pts == AV_NOPTS_VALUE ? packet.dts : packet.pts);
}

Timeline timeline_of(const Reader& reader) {
  return {reader.start(), reader.format().has(InputFormat::clock_jumps)};
}

const AVStream& place(AVPacket& packet, const Reader& reader, Timeline& timeline) {
  const AVStream& stream = *reader.streams()[packet.stream_index];
  timeline.place(packet, stream.time_base, is_video(stream) || is_audio(stream));
  return stream;
}

}  // namespace

Feeder::Feeder(const UniqueFd& file, Reader& reader, const JobPlan& plan, std::stop_token stop)
    : file_(file),
      reader_(reader),
      plan_(plan),
      stop_(std::move(stop)),
      studied_streams_(reader.streams().size()),
      timeline_(timeline_of(reader)) {}

void Feeder::add(std::uint32_t stream, std::unique_ptr<TrackSink> sink) {
  outlets_.push_back({static_cast<int>(stream), std::move(sink)});
  if (plan_.input.video && plan_.input.video->stream == stream) {
    video_ = static_cast<int>(stream);
  }
}

Result<> Feeder::run() {
  const AvLog log;
  Result<> well = skip_to_window();
  while (well && wants_more()) {
    const auto packet = stop_.stop_requested() ? fail(errc::cancelled, "cancelled") : reader_.next();
    if (packet && !*packet) {
      well = check_one_recording();
      break;
    }
    well = packet.and_then([&](const Packet& read) { return hand_out(*read); });
  }
  for (Outlet& outlet : outlets_) {
    well = well && !std::exchange(outlet.finished, true) ? outlet.sink->finish() : well;
  }
  return well;
}

/// Subtitles are read for as long as anything else is.
bool Feeder::wants_more() const {
  return std::ranges::any_of(outlets_, [&](const Outlet& outlet) {
    return !outlet.finished &&
           std::ranges::count(plan_.input.subtitles, outlet.stream, &SubtitleTrack::stream) == 0;
  });
}

Result<> Feeder::skip_to_window() {
  const Time goal = plan_.job.trim.start.value_or(0ns) - lead_in;
  if (goal <= 0ns) {
    return {};
  }
  if (reader_.format().has(InputFormat::indexed)) {
    reader_.seek(video_, goal);
    return {};
  }
  if (video_ < 0 || !plan_.input.video->timed) {
    return {};
  }
  return scan_video([&, before = std::uint64_t{0}](const AVPacket& packet, Time time) mutable {
    video_to_skip_ = (packet.flags & AV_PKT_FLAG_KEY) != 0 && time <= goal ? before : video_to_skip_;
    ++before;
    return time <= goal;
  });
}

Result<> Feeder::scan_video(const std::function<bool(const AVPacket&, Time)>& look) {
  return Reader::open(file_, plan_.job.input.filename().string(), stop_).and_then([&](Reader reader) {
    const Result<> studied = reader.study();
    Timeline timeline = timeline_of(reader);
    Time time{};
    Result<Packet> packet = studied.and_then([&] { return reader.next(); });
    for (; packet && *packet; packet = reader.next()) {
      ++packets_;
      if (place(**packet, reader, timeline).index == video_) {
        time = time_in(**packet).value_or(time);
        if (!look(**packet, time)) {
          break;
        }
      }
    }
    return packet.map([](const Packet& /*last*/) {});
  });
}

Result<> Feeder::hand_out(AVPacket& packet) {
  const AVStream& stream = place(packet, reader_, timeline_);
  ++packets_;
  const Time time = time_in(packet).value_or(time_);
  share_ =
      static_cast<double>(avio_tell(reader_.context().pb)) / static_cast<double>(plan_.input.size.count());
  if (is_video(stream) || is_audio(stream)) {
    time_ = time;
  }
  if (is_video(stream) && packet.pos >= 0) {
    videos_.try_emplace(stream.index, Extent{packet.pos, packet.pos}).first->second.last = packet.pos;
  }
  if (stream.index == video_) {
    video_seen_ = std::max(video_seen_.value_or(time), time);
    if (video_to_skip_ > 0) {
      --video_to_skip_;
      return {};
    }
  }
  if (std::ranges::count(outlets_, stream.index, &Outlet::stream) == 0) {
    unused_end_ = std::max(unused_end_, time + Time{packet.duration});
    met_new_track_ =
        met_new_track_ ||
        ((is_video(stream) || is_audio(stream)) && std::cmp_greater_equal(stream.index, studied_streams_) &&
         std::ranges::count(plan_.input.audio, stream.index, &AudioTrack::stream) == 0);
  }
  for (Outlet& outlet : outlets_) {
    Result<bool> over = false;
    if (!outlet.finished && outlet.stream == stream.index) {
      over = outlet.sink->take(stream, packet).map([&] { return outlet.sink->satisfied(); });
    } else if (!outlet.finished && outlet.stream == video_ && is_audio(stream)) {
      over = video_is_over(time);
    }
    outlet.finished = outlet.finished || over.value_or(false);
    if (auto well = over.and_then([&](bool ends) { return ends ? outlet.sink->finish() : Result<>{}; });
        !well) {
      return well;
    }
  }
  return {};
}

/// An encoder keeps its frames until it knows that no more will come, and until it lets the first one go all
/// the sound must wait in memory. So where the sound runs on alone, the rest of the file is looked through.
Result<bool> Feeder::video_is_over(Time now) {
  if (!video_seen_ || now < *video_seen_ + long_without_video) {
    return false;
  }
  const Result<> known = video_end_ ? Result<>{} : scan_video([&](const AVPacket& /*packet*/, Time time) {
    video_end_ = std::max(video_end_.value_or(time), time);
    return true;
  });
  return known.map([&] { return video_seen_ >= video_end_; });
}

Result<> Feeder::check_one_recording() const {
  const auto used = videos_.find(video_);
  const auto takes_turns = [&](const auto& entry) {
    const Extent& other = entry.second;
    return other.last > other.first && (other.first > used->second.last || other.last < used->second.first);
  };
  if (used != videos_.end() && reader_.format().has(InputFormat::clock_jumps) &&
      std::ranges::any_of(videos_, takes_turns)) {
    return fail(errc::input_unsupported,
                "another video track takes over midway, as where two unlike recordings are joined; transcode "
                "them apart",
                "/input");
  }
  return {};
}

Time Feeder::reached() const {
  Time end = unused_end_;
  for (const Outlet& outlet : outlets_) {
    end = std::max(end, outlet.sink->reached());
  }
  return end;
}

std::vector<Warning> Feeder::warnings() const {
  std::vector<Warning> warnings;
  if (reader_.met_damage() ||
      std::ranges::any_of(outlets_, [](const Outlet& outlet) { return outlet.sink->met_damage(); })) {
    warnings.push_back({"decode_errors", "parts of the input are damaged, and were skipped"});
  }
  if (met_new_track_) {
    warnings.push_back({"track_dropped", "left out of the output: a track that begins midway"});
  }
  return warnings;
}

}  // namespace tidepool::pipeline
