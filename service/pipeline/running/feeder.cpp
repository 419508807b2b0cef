#include "service/pipeline/running/feeder.h"

#include <algorithm>

#include <fmt/core.h>

#include "service/pipeline/files/address.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

// Frames are shown up to this much later than the keyframe that follows them in the file.
constexpr Time lead_in = 1s;
// A packet no larger than this repeats the picture before it, and gives no frame.
constexpr int empty_frame_bytes = 16;

}  // namespace

Feeder::Feeder(Source& file, Reader& reader, const JobPlan& plan, std::stop_token stop)
    : file_(file),
      reader_(reader),
      plan_(plan),
      stop_(std::move(stop)),
      studied_streams_(reader.streams().size()),
      source_(reader) {}

void Feeder::add(std::uint32_t stream, std::unique_ptr<TrackSink> sink) {
  outlets_.push_back({static_cast<int>(stream),
                      std::ranges::count(plan_.input.subtitles, stream, &SubtitleTrack::stream) > 0,
                      std::move(sink)});
  if (plan_.input.video && plan_.input.video->stream == stream) {
    video_ = static_cast<int>(stream);
  }
}

Result<> Feeder::run() {
  const AvLog log;
  Result<> well = skip_to_window();
  // Subtitles are read for as long as anything else is.
  while (well && std::ranges::any_of(
                     outlets_, [](const Outlet& outlet) { return !outlet.finished && !outlet.subtitles; })) {
    const auto packet = stop_.stop_requested() ? fail(errc::cancelled, "cancelled") : source_.next();
    if (packet && !*packet) {
      well = check_one_recording();
      break;
    }
    well = packet.and_then([&](const Packet& read) { return hand_out(*read); });
  }
  for (Outlet& outlet : outlets_) {
    well = well && !outlet.finished ? outlet.sink->finish(end_) : well;
  }
  return well;
}

Result<> Feeder::skip_to_window() {
  const Time goal = plan_.job.trim.start.value_or(0ns) - lead_in;
  // A cue that is still on the screen may lie anywhere before.
  if (goal > 0ns && reader_.format().has(InputFormat::indexed) &&
      std::ranges::none_of(outlets_, &Outlet::subtitles)) {
    reader_.seek(video_, goal);
  } else if (goal > 0ns && video_ >= 0 && plan_.input.video->timed) {
    return packets_before(goal).map([&](std::uint64_t count) { video_to_skip_ = count; });
  }
  return {};
}

Result<std::uint64_t> Feeder::packets_before(Time goal) {
  return Reader::open(file_, shown(plan_.job.input), stop_).and_then([&](Reader reader) {
    const Result<> studied = reader.study().map([&] { reader.choose_program(plan_.input); });
    PacketSource source{reader};
    std::uint64_t seen = 0;
    std::uint64_t before_keyframe = 0;
    Result<Packet> packet = studied.and_then([&] { return source.next(); });
    for (; packet && *packet; packet = source.next()) {
      ++packets_;
      if ((*packet)->stream_index != video_) {
        continue;
      }
      const std::optional<Time> time = showing_time(**packet);
      if (time > goal) {
        break;
      }
      before_keyframe = time && ((*packet)->flags & AV_PKT_FLAG_KEY) != 0 ? seen : before_keyframe;
      ++seen;
    }
    return packet.map([&](const Packet& /*last*/) { return before_keyframe; });
  });
}

void Feeder::note(const AVStream& stream, const AVPacket& packet) {
  ++packets_;
  share_ =
      static_cast<double>(avio_tell(reader_.context().pb)) / static_cast<double>(plan_.input.size.count());
  unused_.bytes = std::max(
      unused_.bytes, Bytes{static_cast<std::uint64_t>(std::max<std::int64_t>(packet.pos, 0) + packet.size)});
  if (is_video(stream) && packet.pos >= 0) {
    videos_.try_emplace(stream.index, Extent{packet.pos, packet.pos}).first->second.last = packet.pos;
  }

  if (!is_video(stream) && !is_audio(stream)) {
    return;
  }
  const std::optional<Time> time = showing_time(packet);
  const bool used = std::ranges::count(outlets_, stream.index, &Outlet::stream) > 0;
  met_new_track_ =
      met_new_track_ || (!used && std::cmp_greater_equal(stream.index, studied_streams_) &&
                         std::ranges::count(plan_.input.audio, stream.index, &AudioTrack::stream) == 0);
  if (time && (packet.flags & AV_PKT_FLAG_DISCARD) == 0) {
    const Time end = *time + Time{packet.duration};
    time_ = *time;
    end_ = std::max(end_, end);
    unused_.media = used ? unused_.media : std::max(unused_.media, end);
  }
}

bool Feeder::skips(AVPacket& packet) {
  if (packet.stream_index != video_ || (video_to_skip_ == 0 && skipped_record_.empty())) {
    return false;
  }
  const std::string_view record = side_data_of(packet, AV_PKT_DATA_NEW_EXTRADATA);
  if (video_to_skip_ > 0) {
    --video_to_skip_;
    skipped_record_ = record.empty() ? skipped_record_ : record;
    return true;
  }
  if (record.empty()) {
    add_side_data(packet, AV_PKT_DATA_NEW_EXTRADATA, skipped_record_);
  }
  skipped_record_.clear();
  return false;
}

Result<> Feeder::hand_out(AVPacket& packet) {
  const AVStream& stream = *reader_.streams()[packet.stream_index];
  note(stream, packet);
  if (skips(packet)) {
    return {};
  }
  for (Outlet& outlet : outlets_) {
    if (outlet.finished || outlet.stream != stream.index) {
      continue;
    }
    if (const auto time = decoding_time(packet);
        time && packet.size > empty_frame_bytes && (packet.flags & AV_PKT_FLAG_DISCARD) == 0) {
      outlet.given = time;
    }
    auto well = outlet.sink->take(stream, packet).and_then([&] {
      outlet.finished = outlet.sink->satisfied();
      return outlet.finished ? outlet.sink->finish(end_) : Result<>{};
    });
    if (!well) {
      return well;
    }
  }
  return {};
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

Reach Feeder::reach() const {
  Reach reach = unused_;
  for (const Outlet& outlet : outlets_) {
    reach.media = std::max(reach.media, outlet.sink->reached().value_or(0ns));
  }
  return reach;
}

Result<> Feeder::check_decoded() const {
  for (const Outlet& outlet : outlets_) {
    const std::optional<Time> reached = outlet.sink->reached();
    const bool timed = outlet.stream != video_ || plan_.input.video->timed;
    const Time due = std::min(outlet.given.value_or(0ns), Window{plan_.job.trim}.until);
    if (reached && timed && *reached + std::max<Time>(2s, due / 50) < due) {
      return fail(
          errc::input_corrupt,
          fmt::format("the input is damaged: its {} goes on to {:.1f} s, and what can be decoded of it ends "
                      "at {:.1f} s",
                      outlet.stream == video_ ? "video" : "sound", in_seconds(due), in_seconds(*reached)),
          "/input");
    }
  }
  return {};
}

std::vector<Warning> Feeder::warnings() const {
  std::vector<Warning> warnings;
  if (reader_.met_damage() ||
      std::ranges::any_of(outlets_, [](const Outlet& outlet) { return outlet.sink->met_damage(); })) {
    warnings.push_back({warning::decode_errors, "parts of the input are damaged, and were skipped"});
  }
  if (met_new_track_) {
    warnings.push_back({warning::track_dropped, "left out of the output: a track that begins midway"});
  }
  return warnings;
}

}  // namespace tidepool::pipeline
