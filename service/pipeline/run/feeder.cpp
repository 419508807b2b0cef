#include "service/pipeline/run/feeder.h"

#include <algorithm>

namespace tidepool::pipeline {

Feeder::Feeder(PacketSource& source, const JobPlan& plan, std::stop_token stop)
    : source_(source),
      plan_(plan),
      stop_(std::move(stop)),
      initial_streams_(source.streams().size()),
      from_(plan.job.trim.start.value_or(Time{})) {}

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
  Result<> status = source_.prepare({.from = from_,
                                     .video_track = video_,
                                     .subtitles = std::ranges::any_of(consumers_, &Consumer::subtitles)});
  // Subtitle tracks alone do not keep the reading going, unless one is an output of its own.
  while (status && std::ranges::any_of(consumers_, [&](const Consumer& consumer) {
           return !consumer.finished && (!consumer.subtitles || consumer.sink->awaits_cues(time_));
         })) {
    const auto read = stop_.stop_requested() ? fail(errc::cancelled, "cancelled") : source_.next();
    if (read && !read->packet) {
      break;
    }
    status = read.and_then([&](const SourcePacket& next) { return dispatch(*next.stream, *next.packet); });
  }
  for (Consumer& consumer : consumers_) {
    status = status && !consumer.finished ? consumer.sink->finish(end_) : status;
  }
  return status;
}

void Feeder::note(const AVStream& stream, const AVPacket& packet) {
  const int track = packet.stream_index;
  if (!is_video(stream) && !is_audio(stream)) {
    return;
  }
  const std::optional<Time> time = presentation_time(packet);
  const bool used = std::ranges::count(consumers_, track, &Consumer::stream) > 0;
  met_new_track_ = met_new_track_ || (!used && std::cmp_greater_equal(track, initial_streams_) &&
                                      std::ranges::count(plan_.input.audio, track, &AudioTrack::stream) == 0);
  if (time && (packet.flags & AV_PKT_FLAG_DISCARD) == 0) {
    time_ = *time;
    end_ = std::max(end_, *time + Time{packet.duration});
  }
}

Result<> Feeder::dispatch(const AVStream& stream, AVPacket& packet) {
  note(stream, packet);
  for (Consumer& consumer : consumers_) {
    if (consumer.finished || consumer.stream != packet.stream_index) {
      continue;
    }
    auto status = consumer.sink->take(stream, packet).and_then([&] {
      consumer.finished = consumer.sink->passed_trim_end();
      return consumer.finished ? consumer.sink->finish(end_) : Result<>{};
    });
    if (!status) {
      return status;
    }
  }
  return {};
}

std::vector<Loss> Feeder::losses() const {
  std::vector<Loss> losses;
  for (const Consumer& consumer : consumers_) {
    // The decoder and each copy of a video find the same damage, which must count only once.
    const std::vector<Loss> known = consumer.stream == video_ ? losses : std::vector<Loss>{};
    std::ranges::copy_if(consumer.sink->losses(), std::back_inserter(losses), [&](const Loss& loss) {
      return std::ranges::none_of(known, [&](const Loss& other) {
        return other.track == loss.track && other.cause == loss.cause && other.span.start <= loss.span.end &&
               loss.span.start <= other.span.end;
      });
    });
  }
  losses = source_.losses(losses);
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
