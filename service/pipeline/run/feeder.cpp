#include "service/pipeline/run/feeder.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/storage/address.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

// With open GOPs, a frame is shown up to this long after the keyframe that follows it in the file.
constexpr Time lead_in = 1s;

}  // namespace

Feeder::Feeder(Source& file, Reader& reader, const JobPlan& plan, std::stop_token stop)
    : file_(file),
      reader_(reader),
      plan_(plan),
      stop_(std::move(stop)),
      studied_streams_(reader.streams().size()),
      source_(reader) {}

void Feeder::add(std::uint32_t stream, std::unique_ptr<TrackSink> sink) {
  consumers_.push_back({static_cast<int>(stream),
                        std::ranges::count(plan_.input.subtitles, stream, &SubtitleTrack::stream) > 0,
                        std::move(sink)});
  if (plan_.input.video && plan_.input.video->stream == stream) {
    video_ = static_cast<int>(stream);
  }
}

Result<> Feeder::run() {
  const AvLog log;
  Result<> status = skip_to_window();
  // Subtitle tracks alone do not keep the reading going.
  while (status && std::ranges::any_of(consumers_, [](const Consumer& consumer) {
           return !consumer.finished && !consumer.subtitles;
         })) {
    const auto read = stop_.stop_requested() ? fail(errc::cancelled, "cancelled") : source_.next();
    if (read && !read->packet) {
      status = check_one_recording();
      break;
    }
    status =
        read.and_then([&](const PacketSource::Read& next) { return dispatch(*next.stream, *next.packet); });
  }
  for (Consumer& consumer : consumers_) {
    status = status && !consumer.finished ? consumer.sink->finish(end_) : status;
  }
  return status;
}

Result<> Feeder::skip_to_window() {
  const Time goal = plan_.job.trim.start.value_or(0ns) - lead_in;
  // A subtitle that is still on screen at the start of the trim may begin anywhere before it, so a job with
  // subtitles does not seek.
  if (goal > 0ns && reader_.format().has(InputFormat::indexed) &&
      std::ranges::none_of(consumers_, &Consumer::subtitles)) {
    reader_.seek(video_, goal);
  } else if (goal > 0ns && video_ >= 0 && plan_.input.video->timed) {
    return packets_before(goal).map([&](std::uint64_t count) { video_to_skip_ = count; });
  }
  return {};
}

Result<std::uint64_t> Feeder::packets_before(Time goal) {
  const auto opened = Reader::open(file_, shown(plan_.job.input), stop_, {&reader_.format()});
  if (const Result<> studied = opened.and_then([](const auto& reader) { return reader->study(); });
      !studied) {
    return fail(studied.error());
  }
  (*opened)->choose_program(plan_.input);
  PacketSource source{**opened};
  std::uint64_t seen = 0;
  std::uint64_t before_keyframe = 0;
  Result<PacketSource::Read> read = source.next();
  for (; read && read->packet; read = source.next()) {
    const AVPacket& packet = *read->packet;
    ++packets_;
    if (packet.stream_index != video_) {
      continue;
    }
    const std::optional<Time> time =
        (packet.flags & AV_PKT_FLAG_DISCARD) == 0 ? showing_time(packet) : std::nullopt;
    if (time > goal) {
      break;
    }
    before_keyframe = time && (packet.flags & AV_PKT_FLAG_KEY) != 0 ? seen : before_keyframe;
    ++seen;
  }
  return read.map([&](const PacketSource::Read& /*last*/) { return before_keyframe; });
}

void Feeder::note(const AVStream& stream, const AVPacket& packet) {
  const int track = packet.stream_index;
  ++packets_;
  share_ = static_cast<double>(reader_.position().count()) / static_cast<double>(plan_.input.size.count());
  if (is_video(stream) && packet.pos >= 0) {
    videos_.try_emplace(track, Extent{packet.pos, packet.pos}).first->second.last = packet.pos;
  }

  if (!is_video(stream) && !is_audio(stream)) {
    return;
  }
  const std::optional<Time> time = showing_time(packet);
  const bool used = std::ranges::count(consumers_, track, &Consumer::stream) > 0;
  met_new_track_ = met_new_track_ || (!used && std::cmp_greater_equal(track, studied_streams_) &&
                                      std::ranges::count(plan_.input.audio, track, &AudioTrack::stream) == 0);
  if (time && (packet.flags & AV_PKT_FLAG_DISCARD) == 0) {
    time_ = *time;
    end_ = std::max(end_, *time + Time{packet.duration});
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

Result<> Feeder::dispatch(const AVStream& stream, AVPacket& packet) {
  note(stream, packet);
  if (skips(packet)) {
    return {};
  }
  for (Consumer& consumer : consumers_) {
    if (consumer.finished || consumer.stream != packet.stream_index) {
      continue;
    }
    auto status = consumer.sink->take(stream, packet).and_then([&] {
      consumer.finished = consumer.sink->satisfied();
      return consumer.finished ? consumer.sink->finish(end_) : Result<>{};
    });
    if (!status) {
      return status;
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

std::vector<Loss> Feeder::losses() const {
  std::vector<Loss> losses = source_.losses();
  for (const Consumer& consumer : consumers_) {
    std::ranges::copy(consumer.sink->losses(), std::back_inserter(losses));
  }
  // A gap in the timestamps counts as a loss only if there is damage within a second of it.
  const std::vector<Loss> damage = losses;
  std::ranges::copy_if(source_.doubtful_gaps(), std::back_inserter(losses), [&](const Loss& gap) {
    return std::ranges::any_of(damage, [&](const Loss& loss) {
      return loss.span.end > gap.span.start - 1s && loss.span.start < gap.span.end + 1s;
    });
  });
  std::erase_if(losses, [&](const Loss& loss) {
    return loss.track >= 0 && std::ranges::count(consumers_, loss.track, &Consumer::stream) == 0;
  });
  return losses;
}

std::vector<Warning> Feeder::warnings() const {
  std::vector<Warning> warnings;
  for (const Consumer& consumer : consumers_) {
    std::ranges::copy(consumer.sink->warnings(), std::back_inserter(warnings));
  }
  if (met_new_track_) {
    warnings.push_back({warning::track_dropped, "left out of the output: a track that begins midway"});
  }
  return warnings;
}

}  // namespace tidepool::pipeline
