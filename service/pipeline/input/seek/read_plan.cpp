#include "service/pipeline/input/seek/read_plan.h"

#include <algorithm>
#include <utility>

#include "service/pipeline/heap.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/input/seek/clock_sampler.h"
#include "service/pipeline/input/seek/trial_read.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// A seek over less than this saves nothing.
constexpr Time shortest_seek = 5s;
/// The audio must begin this long before the goal.
constexpr Time audio_lead = 2s;

bool is_pcm_file(const MediaInfo& input) {
  return input.audio.size() == 1 && input.audio[0].codec.starts_with("pcm_");
}

/// Without an index, libavformat seeks in MXF by the average bitrate, and guesses the timestamps.
bool has_mxf_index(const ByteReader& file) {
  constexpr std::string_view segment_key{"\x06\x0e\x2b\x34\x02\x53\x01\x01\x0d\x01\x02\x01\x01\x10\x01\x00",
                                         16};
  const std::uint64_t searched = std::min(file.size(), mib(1).count());
  return file.find(segment_key, 0, searched) < searched ||
         file.find(segment_key, file.size() - searched, file.size()) < file.size();
}

/// Tries seeks until it has a plan that reads all that a goal needs.
class SeekPlanner {
 public:
  SeekPlanner(const TimelineReader& reader, const TrialRead::TrialGoal& goal, bool subtitles,
              std::atomic<std::uint64_t>& movement)
      : reader_(reader),
        container_(reader.container()),
        goal_(goal),
        subtitles_(subtitles),
        movement_(movement) {}

  [[nodiscard]] Result<ReadPlan> run() {
    Result<> status = first_trial();
    // The last seek may have landed after the keyframe, the start of the audio, or too near a jump.
    for (const Time earlier : {30s, 300s}) {
      if (status && !trial_->has_succeeded()) {
        status = earlier_seeks(earlier).and_then([&](const ReadPlan& plan) { return replay(plan); });
      }
    }
    if (status && !trial_->has_succeeded()) {
      status = replay({});
    }
    return status.map([&] { return trial_->plan(); });
  }

 private:
  [[nodiscard]] Result<> open_trial() {
    trial_.reset();
    return reader_.reopen().map(
        [&](std::unique_ptr<TimelineReader> second) { trial_.emplace(std::move(second), goal_, movement_); });
  }

  [[nodiscard]] Result<> finish_trial() {
    const bool has_nothing_to_find = trial_->plan().seeks.empty() && !goal_.needs_keyframe;
    return trial_->read_while([&] { return !has_nothing_to_find; });
  }

  [[nodiscard]] Result<> replay(const ReadPlan& plan) {
    Result<> status = open_trial();
    for (const PlannedSeek& seek : plan.seeks) {
      status = status
                   .and_then([&] {
                     return trial_->read_while([&] { return trial_->packets_read() < seek.after_packets; });
                   })
                   .and_then([&] { return trial_->has_ended() ? Result<>{} : trial_->seek(seek.point); });
    }
    return status.and_then([&] { return finish_trial(); });
  }

  [[nodiscard]] Result<> first_trial() {
    const bool seekable = details_of(reader_.input()).seekable;
    if (seekable && container_.format().has(InputFormat::has_pes_packets)) {
      return open_trial().and_then([&] { return seek_by_samples(); }).and_then([&] {
        return finish_trial();
      });
    }
    const std::optional<Time> time = !seekable    ? std::nullopt
                                     : subtitles_ ? container_.start_of_cues_at(goal_.time)
                                                  : goal_.time;
    return seek_by_time(time.value_or(0ns) - audio_lead).and_then([&](const ReadPlan& plan) {
      return replay(plan);
    });
  }

  [[nodiscard]] Result<ReadPlan> seek_by_time(Time time) const {
    if (time < shortest_seek) {
      return ReadPlan{};
    }
    return container_.peek(0).map([&](const AVPacket* first) {
      // The demuxers of PCM cut their packets from wherever they are, so the seek keeps to the same cuts.
      if (first != nullptr && first->duration > 0 && container_.format().has(InputFormat::seeks_in_pcm)) {
        const AVRational base = container_.streams()[first->stream_index]->time_base;
        const std::int64_t samples = av_rescale_q(time.count(), nanosecond, base);
        time = time_of(samples - samples % first->duration, base).value_or(0ns);
      }
      return ReadPlan{{{0, {goal_.reference_track, time}}}};
    });
  }

  /// Seeks over each range in which the clock is steady, and reads through the jumps between them.
  [[nodiscard]] Result<> seek_by_samples() {
    Result<> status;
    for (std::optional<std::uint64_t> read_to = 0; status && read_to;) {
      status = trial_->read_while([&] { return !trial_->may_seek() || trial_->position() <= *read_to; });
      if (!status || trial_->has_ended() || (!sampler_ && !open_sampler())) {
        break;
      }
      const Time offset = trial_->clock_offset();
      SteadyRange range =
          sampler_->steady_range({trial_->position(), trial_->time() - offset}, goal_.time - lead() - offset);
      read_to = range.read_to;
      // The timeline continues from the end of whichever track is furthest at a jump, so all must be met
      // first.
      const Time lead_to_jump = read_to ? 4s + trial_->skew() : 0ns;
      const auto landing = sampler_->sample_before(range, range.samples.back().time - lead_to_jump);
      if (landing && landing->time + offset >= trial_->time() + shortest_seek) {
        last_range_ = std::move(range);
        last_offset_ = offset;
        status =
            trial_->seek({goal_.reference_track, landing->time + offset, landing->position, trial_->skew()});
      }
    }
    return status;
  }

  [[nodiscard]] bool open_sampler() {
    const InputDetails& details = details_of(reader_.input());
    const std::uint64_t size = container_.bytes().size();
    const auto clock = std::cmp_less(goal_.reference_track, container_.streams().size())
                           ? PesClock::of(container_, *container_.streams()[goal_.reference_track])
                           : std::nullopt;
    if (clock && details.expected_length > 0ns) {
      const double bytes_per_second = static_cast<double>(size) / in_seconds(details.expected_length);
      sampler_.emplace(
          *clock,
          ClockSampler::SampledFile{size, bytes_per_second, trial_->bytes_to_next_frame(), details.is_remote},
          movement_);
    }
    return sampler_.has_value();
  }

  /// How long before the goal the last seek should land.
  [[nodiscard]] Time lead() const {
    constexpr Time usual_longest_gop = 10s;
    // The subtitles of these formats have no durations, but a muxer may store them early.
    constexpr Time subtitle_lead = 30s;
    const Time gop = goal_.needs_keyframe ? trial_->longest_gop().value_or(usual_longest_gop) : 0ns;
    return std::max({gop + 1s, audio_lead + trial_->skew(), subtitles_ ? subtitle_lead : 0ns});
  }

  /// Returns the seeks of the last trial, with the last of them moved back or left out.
  [[nodiscard]] Result<ReadPlan> earlier_seeks(Time earlier) {
    ReadPlan plan{trial_->plan().seeks};
    SeekPoint& last = plan.seeks.back().point;
    if (!last.position) {
      return seek_by_time(last.time - earlier);
    }
    if (const auto landing = sampler_->sample_before(last_range_, last.time - earlier - last_offset_)) {
      last.time = landing->time + last_offset_;
      last.position = landing->position;
    } else {
      plan.seeks.pop_back();
      last_range_ = {};
    }
    return plan;
  }

  const TimelineReader& reader_;
  ContainerReader& container_;
  const TrialRead::TrialGoal goal_;
  const bool subtitles_;
  std::atomic<std::uint64_t>& movement_;
  std::optional<TrialRead> trial_;
  std::optional<ClockSampler> sampler_;
  /// The range of the last seek, unless that was left out, and what is added to its times for the timeline.
  SteadyRange last_range_;
  Time last_offset_{};
};

}  // namespace

bool can_seek(const ContainerReader& reader, const MediaInfo& input) {
  const InputFormat& format = reader.format();
  if (format.demuxer == "mxf" && !has_mxf_index(reader.bytes())) {
    return false;
  }
  return format.has(InputFormat::indexed) || format.has(InputFormat::has_pes_packets) ||
         format.has(InputFormat::seeks_by_time) ||
         (format.has(InputFormat::seeks_in_pcm) && is_pcm_file(input));
}

Result<ReadPlan> plan_reading(const TimelineReader& reader, const ReadScope& scope,
                              std::atomic<std::uint64_t>& movement) {
  // A frame can be presented up to this much later than a keyframe that follows it in the file.
  constexpr Time max_reordering = 1s;
  const Time goal = scope.from - max_reordering;
  ContainerReader& container = reader.container();
  const InputFormat& format = container.format();
  const MediaInfo& input = reader.input();
  const bool has_video = scope.video_track >= 0;
  const bool seekable = details_of(input).seekable;
  if (goal <= 0ns || format.has(InputFormat::untimed) || (!input.video && input.audio.empty())) {
    return ReadPlan{};
  }
  const auto reference = static_cast<int>(input.video ? input.video->stream : input.audio.front().stream);
  if (format.has(InputFormat::indexed) && !scope.subtitles) {
    container.seek(scope.video_track, goal);
  } else if (format.has(InputFormat::indexed) && !has_video) {
    if (const auto cues = seekable ? container.start_of_cues_at(goal) : std::nullopt; cues > shortest_seek) {
      container.seek(reference, *cues - max_reordering);
    }
  } else if (has_video || seekable) {
    // Unlike some other containers, PES packets never give a decoding time in place of the presentation time.
    const Time latest_keyframe = format.has(InputFormat::has_pes_packets) ? scope.from : goal;
    Result<ReadPlan> plan =
        SeekPlanner{reader, {goal, latest_keyframe, reference, has_video}, scope.subtitles, movement}.run();
    release_free_heap();
    return plan;
  }
  return ReadPlan{};
}

}  // namespace tidepool::pipeline
