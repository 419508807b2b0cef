#include "service/pipeline/input/coded/bitstream_stats.h"

#include <algorithm>
#include <deque>
#include <queue>

#include "service/pipeline/input/coded/frame_reader.h"
#include "service/pipeline/input/coded/presentation_clock.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/input/file_packet_source.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/stores.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// Measures the bitrates and the GOPs of frames that are given in the order that they are stored.
class GopMeter {
 public:
  explicit GopMeter(Time frame_length) : frame_length_(frame_length) {}

  void add(Time time, std::uint64_t size, bool keyframe, bool second_field) {
    time = std::max(time, end_.value_or(time) - frame_length_);
    start_ = start_.value_or(time);
    end_ = time + frame_length_;
    total_ += size;
    largest_ = std::max(largest_, size);
    recent_.emplace_back(time, size);
    recent_total_ += size;
    // The count bounds the memory where the timestamps stand still.
    for (; recent_.front().first <= time - peak_window || recent_.size() > 4096; recent_.pop_front()) {
      recent_total_ -= recent_.front().second;
    }
    peak_ = std::max(peak_, recent_total_);
    if (keyframe && !second_field) {
      if (gop_start_) {
        uneven_ = uneven_ || (longest_ > 0 && frames_ != longest_);
        longest_ = std::max(longest_, frames_);
        longest_time_ = std::max(longest_time_, time - *gop_start_);
      }
      gop_start_ = time;
      frames_ = 0;
    }
    frames_ += second_field ? 0 : 1;
  }

  void report(BitstreamStats& stats) const {
    if (!start_) {
      return;
    }
    stats.largest_packet = Bytes{largest_};
    stats.average_bitrate = 8 * static_cast<double>(total_) / in_seconds(*end_ - *start_);
    stats.peak_bitrate =
        std::max(8 * static_cast<double>(peak_) / in_seconds(peak_window), stats.average_bitrate);
    stats.longest_gop = std::max(longest_, frames_);
    stats.longest_gop_time = std::max(longest_time_, *end_ - gop_start_.value_or(*start_));
    if (!uneven_ && (longest_ == 0 || frames_ <= longest_)) {
      stats.even_gop = longest_;
    }
  }

 private:
  static constexpr Time peak_window = 2s;

  Time frame_length_;
  std::optional<Time> start_;
  std::optional<Time> end_;
  std::uint64_t total_ = 0;
  std::uint64_t largest_ = 0;
  std::deque<std::pair<Time, std::uint64_t>> recent_;
  std::uint64_t recent_total_ = 0;
  std::uint64_t peak_ = 0;
  /// The start and the frames of the present GOP, and the longest of the finished ones.
  std::optional<Time> gop_start_;
  std::uint64_t frames_ = 0;
  std::uint64_t longest_ = 0;
  Time longest_time_{};
  bool uneven_ = false;
};

/// Finds the highest frame rate that is kept up for long enough to tell it from jitter.
class FrameRateMeter {
 public:
  /// The times may be in the order that the frames are stored.
  void add(Time time) {
    constexpr std::size_t most_unsorted = 32;
    unsorted_.push(time);
    if (unsorted_.size() > most_unsorted) {
      take_earliest();
    }
  }

  [[nodiscard]] double finish() {
    while (!unsorted_.empty()) {
      take_earliest();
    }
    return peak_;
  }

 private:
  void take_earliest() {
    constexpr std::size_t intervals = 16;
    run_.push_back(unsorted_.top());
    unsorted_.pop();
    if (run_.size() > intervals) {
      peak_ = std::max(peak_, intervals / in_seconds(std::max<Time>(run_.back() - run_.front(), 1ms)));
      run_.pop_front();
    }
  }

  std::priority_queue<Time, std::vector<Time>, std::greater<>> unsorted_;
  std::deque<Time> run_;
  double peak_ = 0;
};

/// Finds how the frames are reordered, and whether their timestamps agree with that.
class ReorderingMeter {
 public:
  void add(const CodedFrame& frame, BitstreamStats& stats) {
    if (frame.starts_decoding() || frame.discontinuous) {
      recent_.clear();
    }
    if (frame.starts_decoding()) {
      if (!keyframe_) {
        stats.starts_hidden = frame.hidden;
        stats.has_bad_decoding_times = frame.shown && frame.decoded && *frame.shown - *frame.decoded > 1s;
      }
      keyframe_ = frame;
    }
    if (!keyframe_) {
      return;
    }
    const auto later = static_cast<std::uint32_t>(
        std::ranges::count_if(recent_, [&](const CodedFrame& other) { return other.order > frame.order; }));
    stats.reorder_depth = std::max(stats.reorder_depth, later);
    run_ = later > 0 ? run_ + 1 : 0;
    stats.longest_reordered_run = std::max(stats.longest_reordered_run, run_);
    stats.has_open_gops = stats.has_open_gops || frame.refers_to_previous_gop ||
                          (keyframe_->opens_gop && later > 0 && frame.order < keyframe_->order);
    if (!recent_.empty() && frame.shown) {
      times_go_back_ = times_go_back_ || std::ranges::any_of(recent_, [&](const CodedFrame& other) {
                         return other.shown > frame.shown;
                       });
    }
    if (!recent_.empty() && frame.decoded && frame.decoded < recent_.back().decoded) {
      stats.has_bad_decoding_times = true;
    }
    // Damage can make the order step back too, but not as often as B-frames do.
    steps_back_ += !recent_.empty() && frame.order < recent_.back().order ? 1 : 0;
    stats.timed_in_stored_order = steps_back_ * 20 > ++frames_ && !times_go_back_;
    recent_.push_back(frame);
    if (constexpr std::size_t most_reordered = 32; recent_.size() > most_reordered) {
      recent_.pop_front();
    }
  }

 private:
  std::deque<CodedFrame> recent_;
  std::optional<CodedFrame> keyframe_;
  std::uint32_t run_ = 0;
  std::uint64_t frames_ = 0;
  std::uint64_t steps_back_ = 0;
  bool times_go_back_ = false;
};

/// Passes each packet of the video to `visit`, until that returns false. Returns whether the input ended.
template <class Visit>
Result<bool> for_each_video_packet(PacketSource& source, const VideoTrack& video, const Visit& visit) {
  while (true) {
    Result<SourcePacket> read = source.next();
    if (!read || !read->packet) {
      return read.map([](const SourcePacket& /*none*/) { return true; });
    }
    if (std::cmp_equal(read->stream->index, video.stream) && !visit(*read->stream, read->packet)) {
      return false;
    }
  }
}

/// An MP4's index has the size and the kind of every frame, so none needs to be read.
bool measure_from_index(const PacketSource& source, const VideoTrack& video, Time frame_length,
                        BitstreamStats& stats) {
  AVStream* stream = source.streams()[video.stream];
  const int count = avformat_index_get_entries_count(stream);
  // The index of a file in fragments may cover only those that have been read.
  if (!source.format().has_sample_tables() || count == 0 || stream->nb_frames == 0) {
    return false;
  }
  GopMeter meter{frame_length};
  FrameRateMeter rates;
  for (int index = 0; index < count; ++index) {
    const AVIndexEntry& sample = *avformat_index_get_entry(stream, index);
    const Time time = time_of(sample.timestamp, stream->time_base).value_or(0ns);
    meter.add(time, sample.size, (sample.flags & AVINDEX_KEYFRAME) != 0, false);
    rates.add(time);
  }
  meter.report(stats);
  stats.peak_frame_rate = rates.finish();
  return true;
}

/// Stands in for the bitrate of a video that was not read to its end. This counts the other tracks too, so it
/// is an upper limit.
BitstreamStats with_bitrate_of_file(BitstreamStats stats, const MediaInfo& input) {
  if (!stats.complete && input.duration > 0ns) {
    stats.average_bitrate = 8 * static_cast<double>(input.size.count()) / in_seconds(*input.duration);
  }
  return stats;
}

/// Reads the first packets, and goes on up to `most_bytes`. An index does not make that needless, because it
/// does not show a change of format.
Result<BitstreamStats> measure_packets(PacketSource& source, const MediaInfo& input, Bytes most_bytes) {
  constexpr std::uint64_t first_packets = 250;
  constexpr Bytes first_bytes = mib(16);
  const VideoTrack& video = *input.video;
  const Time frame_length = PresentationClock{video, source.format(), false}.frame_length();
  BitstreamStats stats{.done = true};
  const bool indexed =
      video.stream < source.streams().size() && measure_from_index(source, video, frame_length, stats);
  std::optional<CodedFrameReader> reader;
  GopMeter gops{frame_length};
  FrameRateMeter rates;
  ReorderingMeter reordering;
  std::uint64_t packets = 0;
  Bytes bytes;
  Time counted{};
  Time first_gap{};
  const auto take = [&](const AVStream& stream, Packet& packet) {
    const std::uint64_t size = packet->size;
    const Time time = video.timed ? decoding_time(*packet).value_or(counted) : counted;
    CodedFrameReader& frames = reader ? *reader : reader.emplace(*stream.codecpar, CopyPackaging{}, true);
    const CodedFrame frame = frames.take(packet);
    stats.has_damage = stats.has_damage || frame.payload == CodedFrame::Payload::damaged;
    if (frame.payload == CodedFrame::Payload::picture) {
      first_gap = ++packets == 2 ? time - counted : first_gap;
      counted = time + (frame.field && !video.timed ? frame_length / 2 : frame_length);
      gops.add(time, size, frame.keyframe, frame.second_field);
      reordering.add(frame, stats);
      if (video.timed && !frame.second_field && !frame.invisible) {
        rates.add(frame.shown.value_or(time));
      }
    }
    bytes += Bytes{size};
    return (packets < first_packets && bytes < first_bytes) || bytes < most_bytes;
  };
  return for_each_video_packet(source, video, take).map([&](bool ended) {
    stats.complete = indexed || ended;
    if (!indexed) {
      gops.report(stats);
      stats.peak_frame_rate = rates.finish();
    }
    if (source.format().is_avi() && stats.reorder_depth > 0) {
      stats.start_delay = std::max(first_gap, 0ns);
    }
    if (const NalRepackager* nal = reader ? reader->nal() : nullptr) {
      stats.sets_change = nal->sets_changed();
      stats.sequence_changes = nal->sequence_changed();
    }
    return with_bitrate_of_file(stats, input);
  });
}

}  // namespace

StatsScope stats_scope_of(const Job& job) {
  bool copies = false;
  bool chooses = false;
  for (const Output& output : job.outputs) {
    for (const VideoSettings& video : videos_of(output)) {
      copies = copies || video.codec == Codec::copy;
      chooses = chooses || video.copy_if_possible.value_or(false);
    }
  }
  return chooses ? StatsScope::whole : copies ? StatsScope::start : StatsScope::none;
}

MediaInfo with_bitstream_stats(MediaInfo input, const BitstreamStats& stats) {
  Coding coding = coding_of(*input.video);
  coding.stats = stats;
  input.video->coding = std::make_shared<const Coding>(std::move(coding));
  return input;
}

Result<MediaInfo> with_bitstream_stats(const Root& root, const Job& job, MediaInfo input,
                                       const std::stop_token& stop) {
  const StatsScope scope = stats_scope_of(job);
  if (!input.video || scope == StatsScope::none) {
    return input;
  }
  const Location location{job.input};
  const Bytes most_bytes = scope == StatsScope::start ? Bytes{} : location.is_local() ? mib(256) : mib(32);
  return open_input(root, job.input, stop)
      .and_then([&](const std::shared_ptr<Source>& file) {
        return open_file_packets(*file, location.shown(), input, true, stop)
            .and_then([&](const std::unique_ptr<PacketSource>& source) {
              return measure_packets(*source, input, most_bytes);
            });
      })
      .map([&](const BitstreamStats& stats) { return with_bitstream_stats(std::move(input), stats); });
}

namespace {

struct FoundKeyframe {
  Time shown;
  /// The search began at a jump of the clock.
  bool follows_jump = false;
};

/// Reads from the keyframe before `from`.
Result<FoundKeyframe> search_keyframe(Time time, Time from, Source& file, const std::string& name,
                                      const MediaInfo& input, const std::stop_token& stop) {
  const VideoTrack& video = *input.video;
  const auto source = open_file_packets(file, name, input, true, stop);
  if (!source) {
    return fail(source.error());
  }
  const InputFormat& format = (*source)->format();
  PresentationClock clock{video, format, false};
  std::optional<CodedFrameReader> reader;
  std::optional<Time> found;
  Time end = Time::min();
  // A keyframe is shown after every frame that is stored before it, so the first frame beyond the time ends
  // the search.
  const auto search_goes_on = [&] {
    while (clock.is_ready()) {
      const CodedFrame frame = clock.pop();
      const bool is_beyond = *frame.shown > time + frame_time_tolerance;
      found = frame.starts_decoding() && (!is_beyond || !found) ? frame.shown : found;
      end = frame.hidden ? end : std::max(end, *frame.shown + frame.length);
      if (is_beyond && found && !frame.hidden) {
        return false;
      }
    }
    return true;
  };
  bool follows_jump = false;
  const auto take = [&](const AVStream& stream, Packet& packet) {
    follows_jump = follows_jump || (!reader && (packet->flags & discontinuity_flag) != 0);
    CodedFrameReader& frames =
        reader ? *reader : reader.emplace(*stream.codecpar, CopyPackaging{}, clock.needs_order());
    if (const CodedFrame frame = frames.take(packet); frame.payload != CodedFrame::Payload::none) {
      clock.push(frame);
    }
    return search_goes_on();
  };
  return (*source)
      ->prepare({.from = from, .video_track = static_cast<int>(video.stream)})
      .and_then([&] { return for_each_video_packet(**source, video, take); })
      .and_then([&](bool ended) -> Result<FoundKeyframe> {
        if (ended) {
          clock.flush();
          search_goes_on();
        }
        if (!found || end <= time) {
          return fail(errc::invalid_job, "no frame of the video lies within the trim", "/trim");
        }
        return FoundKeyframe{*found, follows_jump};
      });
}

}  // namespace

Result<Time> find_keyframe_for(Time time, Source& file, const std::string& name, const MediaInfo& input,
                               const std::stop_token& stop) {
  const auto search_from = [&](Time from) { return search_keyframe(time, from, file, name, input, stop); };
  return search_from(details_of(input).seekable ? time : 0ns)
      .and_then([&](FoundKeyframe found) {
        return found.follows_jump ? search_from(found.shown - copy_lead_in) : found;
      })
      .map([](FoundKeyframe found) { return found.shown; });
}

}  // namespace tidepool::pipeline
