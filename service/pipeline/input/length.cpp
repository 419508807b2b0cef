#include "service/pipeline/input/length.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

std::optional<Time> duration_of(const AVFormatContext& file) {
  const std::optional<Time> duration = time_of(file.duration, {1, AV_TIME_BASE});
  return duration > 0ns ? duration : std::nullopt;
}

/// Returns libavformat's duration, which may be an estimate.
std::optional<Time> reported_length(const Reader& reader) {
  const InputFormat& format = reader.format();
  const Time start = std::max(reader.start().value_or(0ns), 0ns);
  std::optional<Time> edited;
  for (const AVStream* stream : reader.streams()) {
    if (const TrackPlayer* player = reader.player_of(*stream); player != nullptr && !is_subtitle(*stream)) {
      edited = std::max(edited.value_or(0ns), player->extent().end - start);
    }
  }
  const std::optional<Time> stated = duration_of(reader.context());
  if (edited || !stated || format.has(InputFormat::untimed)) {
    return edited;
  }
  // Some programs write the end time instead of the duration into a Matroska or FLV header.
  const bool is_end = reader.context().duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
                      !format.has_sample_tables() && start < *stated;
  return is_end ? *stated - start : *stated;
}

/// Estimates a file's duration from the packets at several positions.
class BitrateSampler {
 public:
  BitrateSampler(Demuxer& demuxer, std::uint64_t size, ChannelSampler* channels)
      : demuxer_(demuxer), size_(size), channels_(channels) {}

  [[nodiscard]] Result<> run() {
    const AvLog log;
    for (std::uint64_t place = 0; place < places; ++place) {
      // The positions are spaced so that the last sample ends at the end of the file.
      const auto position =
          static_cast<std::int64_t>((size_ - std::min(size_, sample_bytes)) / (places - 1) * place);
      if (place > 0 && av_seek_frame(&demuxer_.context(), -1, position, AVSEEK_FLAG_BYTE) < 0) {
        break;
      }
      if (Result<> sampled = sample(); !sampled) {
        return sampled;
      }
    }
    return {};
  }

  /// The duration that the file's size implies at the sampled bitrates.
  [[nodiscard]] Seconds content() const {
    return Seconds{samples_ == 0 ? 0 : seconds_per_byte_ / samples_ * static_cast<double>(size_)};
  }
  [[nodiscard]] std::optional<Time> latest() const { return latest_; }

 private:
  static constexpr std::uint64_t places = 8;
  static constexpr std::uint64_t sample_bytes = 96 << 10;

  Result<> sample() {
    constexpr int least_packets = 4;
    constexpr int most_packets = 20'000;
    constexpr std::uint64_t most_bytes = 1 << 20;
    std::map<int, double> seconds;
    std::optional<std::int64_t> first;
    std::uint64_t bytes = 0;
    int audio_due =
        channels_ != nullptr && std::ranges::any_of(demuxer_.streams(),
                                                    [](const AVStream* stream) { return is_audio(*stream); })
            ? least_packets
            : 0;
    for (int count = 0; count < most_packets && bytes < most_bytes &&
                        (count < least_packets || bytes < sample_bytes || audio_due > 0);
         ++count) {
      const Result<Packet> read = demuxer_.read();
      if (!read) {
        return fail(read.error());
      }
      if (!*read) {
        break;
      }
      const AVPacket& packet = **read;
      const AVStream& stream = *demuxer_.streams()[packet.stream_index];
      first = first || packet.pos < 0 ? first : packet.pos;
      bytes = std::max<std::int64_t>(static_cast<std::int64_t>(bytes) + packet.size,
                                     packet.pos - first.value_or(packet.pos));
      if (channels_ != nullptr && is_audio(stream)) {
        channels_->take(stream, packet);
        --audio_due;
      }
      if (is_video(stream) || is_audio(stream)) {
        const Time length = time_of(packet.duration, stream.time_base).value_or(0ns);
        seconds[stream.index] += in_seconds(length > 0ns ? length : 40ms);
        latest_ = std::max(latest_, showing_time(packet, stream.time_base));
      }
    }
    if (!seconds.empty() && bytes > 0) {
      seconds_per_byte_ += std::ranges::max(seconds | std::views::values) / static_cast<double>(bytes);
      ++samples_;
    }
    return {};
  }

  Demuxer& demuxer_;
  std::uint64_t size_;
  ChannelSampler* channels_;
  double seconds_per_byte_ = 0;
  int samples_ = 0;
  std::optional<Time> latest_;
};

/// Limits the content by the number of samples: a video or audio packet covers at most about half a second,
/// unless a gap follows it.
Time content_of_samples(const Reader& reader) {
  Seconds content{};
  for (const AVStream* stream : reader.streams()) {
    const TrackHeader& track = reader.header_of(*stream);
    const double samples =
        avformat_index_get_entries_count(stream) + static_cast<double>(track.fragment_samples);
    // In the worst case, every edit plays all of the samples.
    content = std::max(
        content, Seconds{samples / 2 * static_cast<double>(std::max<std::size_t>(track.edits.size(), 1))});
  }
  return std::chrono::ceil<Time>(std::min<Seconds>(content, 100'000h));
}

}  // namespace

std::optional<Time> declared_length(const Reader& reader) {
  const InputFormat& format = reader.format();
  if (reader.context().duration_estimation_method != AVFMT_DURATION_FROM_STREAM ||
      format.has(InputFormat::length_from_size) || (format.is_avi() && !reader.header().declared_size)) {
    return std::nullopt;
  }
  std::optional<Time> length = reported_length(reader);
  // For a truncated AVI, the demuxer scales the duration down to the file's size but keeps the declared frame
  // count.
  for (const AVStream* stream : reader.streams()) {
    if (format.is_avi() && is_video(*stream) && length) {
      length = std::max(length, time_of(stream->nb_frames, stream->time_base));
    }
  }
  return length;
}

Result<Lengths> measure_length(Reader& reader, ChannelSampler& channels) {
  // A header can claim any duration. It is trusted only if the file has at least this many bytes per second.
  constexpr double least_bytes_per_second = 1024;
  constexpr double sampling_margin = 1.5;
  const InputFormat& format = reader.format();
  const std::uint64_t size = reader.bytes().size();
  Lengths lengths{reported_length(reader)};
  const bool stated =
      lengths.duration && reader.context().duration_estimation_method == AVFMT_DURATION_FROM_STREAM;
  lengths.span = lengths.content = stated ? *lengths.duration : 0ns;
  if (format.has_sample_tables()) {
    lengths.content = std::min(lengths.span, content_of_samples(reader));
    return lengths;
  }
  if (stated && in_seconds(lengths.span) * least_bytes_per_second <= static_cast<double>(size)) {
    return lengths;
  }
  return reader.open_again().and_then([&](const std::unique_ptr<Demuxer>& demuxer) {
    BitrateSampler sampler{*demuxer, size, format.is_transport_stream() ? &channels : nullptr};
    return demuxer->find_stream_info().and_then([&] { return sampler.run(); }).map([&] {
      // The main demuxer reads a transport stream sequentially, so only this one can find the duration from
      // the file's end.
      lengths.duration = format.is_transport_stream() ? duration_of(demuxer->context()) : lengths.duration;
      const Seconds sampled = std::min<Seconds>(sampler.content() * sampling_margin, 100'000h);
      lengths.content = std::chrono::ceil<Time>(sampled);
      if (stated) {
        lengths.content = std::min(lengths.content, lengths.span);
      } else if (!format.has(InputFormat::clock_jumps) && sampler.latest()) {
        lengths.span = *sampler.latest() - reader.start().value_or(0ns);
      }
      lengths.span = std::max(lengths.span, lengths.content);
      return lengths;
    });
  });
}

std::optional<std::uint32_t> count_frames(Reader& reader, const Lengths& lengths) {
  constexpr std::uint32_t most_counted = 150;
  constexpr Time longest_counted = 12s;
  constexpr Bytes largest_counted = mib(64);
  // Edits can play a frame more than once.
  const bool repeats = std::ranges::any_of(
      reader.streams(), [&](const AVStream* stream) { return reader.header_of(*stream).edits.size() > 1; });
  if (lengths.content > longest_counted || Bytes{reader.bytes().size()} > largest_counted || repeats) {
    return std::nullopt;
  }
  const Result<std::unique_ptr<Demuxer>> demuxer = reader.open_again();
  const AvLog log;
  for (std::uint32_t frames = 0; demuxer && frames < most_counted;) {
    const Result<Packet> packet = (*demuxer)->read();
    if (!packet) {
      break;
    }
    if (!*packet) {
      return frames;
    }
    frames += is_video(*(*demuxer)->streams()[(*packet)->stream_index]) ? 1 : 0;
  }
  return std::nullopt;
}

Result<> check_truncation(const Reader& reader) {
  const Bytes size{reader.bytes().size()};
  const Bytes declared = reader.header().declared_size.value_or(size);
  // A job may never lose more than a tenth of its input.
  if (declared - size > declared / 10) {
    return fail(
        errc::input_truncated,
        fmt::format("the input is truncated: it has {} of {} bytes. Set allow_truncated to transcode what "
                    "there is",
                    size.count(), declared.count()),
        "/input");
  }
  return {};
}

}  // namespace tidepool::pipeline
