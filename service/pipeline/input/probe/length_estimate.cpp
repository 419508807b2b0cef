#include "service/pipeline/input/probe/length_estimate.h"

#include <algorithm>
#include <ranges>

#include "service/pipeline/plan/picture.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// Estimates a file's duration from the packets at several positions.
class BitrateSampler {
 public:
  /// If `layouts` is given, the sampled audio is decoded to fill it.
  BitrateSampler(Demuxer& demuxer, const InputFormat& format, std::uint64_t size, LayoutsByPid* layouts)
      : demuxer_(demuxer),
        size_(size),
        // A raw stream has no other clue to its length, so its samples must hold more than one large
        // keyframe.
        sample_bytes_(std::clamp(format.has(InputFormat::untimed) ? size / places : 0, min_sample_bytes,
                                 max_sample_bytes)),
        layouts_(layouts) {}

  [[nodiscard]] Result<> run() {
    const AvLog log;
    for (std::uint64_t place = 0; place < places; ++place) {
      // The positions are spaced so that the last sample ends at the end of the file.
      const auto position =
          static_cast<std::int64_t>((size_ - std::min(size_, sample_bytes_)) / (places - 1) * place);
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
  /// The number of video frames that it implies.
  [[nodiscard]] double frames() const {
    return samples_ == 0 ? 0 : frames_per_byte_ / samples_ * static_cast<double>(size_);
  }
  /// The latest timestamp that was met, and the share of the file that lies before the end of its packet.
  [[nodiscard]] std::optional<Time> latest() const { return latest_; }
  [[nodiscard]] double share_before_latest() const {
    return latest_end_ > 0 ? static_cast<double>(latest_end_) / static_cast<double>(size_) : 1;
  }

 private:
  static constexpr std::uint64_t places = 8;
  static constexpr std::uint64_t min_sample_bytes = 96 << 10;
  static constexpr std::uint64_t max_sample_bytes = 1 << 20;

  struct SampledAudio {
    AvOwned<AVCodecContext> decoder;
    /// The layout of the last decoded frame.
    AVChannelLayout last{};
  };

  void note_layout(const AVStream& stream, const AVPacket& packet) {
    const auto [entry, is_new] = audio_.try_emplace(stream.id);
    SampledAudio& seen = entry->second;
    if (is_new) {
      seen.decoder = open_decoder(*stream.codecpar);
    }
    AVChannelLayout& widest = (*layouts_)[stream.id];
    const auto frame = allocated(av_frame_alloc());
    if (!seen.decoder || avcodec_send_packet(seen.decoder.get(), &packet) < 0) {
      return;
    }
    // Sampling can start in the middle of a frame, and such a fragment may decode with any layout. A layout
    // therefore counts only when two consecutive frames have it.
    while (avcodec_receive_frame(seen.decoder.get(), frame.get()) == 0) {
      const AVChannelLayout layout =
          frame->ch_layout.order == AV_CHANNEL_ORDER_NATIVE && frame->decode_error_flags == 0
              ? frame->ch_layout
              : AVChannelLayout{};
      if (layout.nb_channels > widest.nb_channels && layout.u.mask == seen.last.u.mask) {
        widest = layout;
      }
      seen.last = layout;
    }
  }

  void note_time(const AVStream& stream, const AVPacket& packet) {
    if (const std::optional<Time> time = presentation_time(packet, stream.time_base); time > latest_) {
      latest_ = time;
      latest_end_ = packet.pos < 0 ? latest_end_ : packet.pos + packet.size;
    }
  }

  Result<> sample() {
    constexpr int min_packets = 4;
    constexpr int max_packets = 20'000;
    int frames = 0;
    std::map<int, double> seconds;
    std::optional<std::int64_t> first;
    std::uint64_t bytes = 0;
    int audio_packets_needed =
        layouts_ != nullptr && std::ranges::any_of(demuxer_.streams(),
                                                   [](const AVStream* stream) { return is_audio(*stream); })
            ? min_packets
            : 0;
    for (int count = 0; count < max_packets && bytes < max_sample_bytes &&
                        (count < min_packets || bytes < sample_bytes_ || audio_packets_needed > 0);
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
      if (layouts_ != nullptr && is_audio(stream)) {
        note_layout(stream, packet);
        --audio_packets_needed;
      }
      if (is_video(stream) || is_audio(stream)) {
        const Time length = time_of(packet.duration, stream.time_base).value_or(0ns);
        seconds[stream.index] += in_seconds(length > 0ns ? length : 40ms);
        frames += static_cast<int>(is_video(stream));
        note_time(stream, packet);
      }
    }
    if (!seconds.empty() && bytes > 0) {
      seconds_per_byte_ += std::ranges::max(seconds | std::views::values) / static_cast<double>(bytes);
      frames_per_byte_ += frames / static_cast<double>(bytes);
      ++samples_;
    }
    return {};
  }

  Demuxer& demuxer_;
  std::uint64_t size_;
  std::uint64_t sample_bytes_;
  LayoutsByPid* layouts_;
  std::map<int, SampledAudio> audio_;
  double seconds_per_byte_ = 0;
  double frames_per_byte_ = 0;
  int samples_ = 0;
  std::optional<Time> latest_;
  std::int64_t latest_end_ = 0;
};

/// Estimates the length of a file that has timestamps and states no duration. `reported` is libavformat's.
Time likeliest_length(const ContainerReader& reader, const BitrateSampler& sampler,
                      std::optional<Time> reported) {
  Seconds length = sampler.content();
  if (reader.format().has(InputFormat::clock_jumps)) {
    // The first and the last timestamp give the exact length, unless the clock jumps between them.
    if (reported && *reported < 2 * length && length < 2 * *reported) {
      length = *reported;
    }
  } else if (!reader.format().has(InputFormat::counted_times) && sampler.latest() > reader.start()) {
    length = Seconds{*sampler.latest() - reader.start().value_or(0ns)} / sampler.share_before_latest();
  }
  return std::chrono::round<Time>(std::clamp<Seconds>(length, 0s, 100'000h));
}

/// Limits the content by the number of samples: a video or audio packet covers at most about half a second,
/// unless a gap follows it.
Time content_of_samples(const ContainerReader& reader) {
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

Result<LengthEstimate> measure_length(ContainerReader& reader) {
  // A header can claim any duration. It is trusted only if the file has at least this many bytes per second.
  constexpr double min_bytes_per_second = 1024;
  constexpr double sampling_margin = 1.5;
  const InputFormat& format = reader.format();
  const std::uint64_t size = reader.bytes().size();
  LengthEstimate lengths{reader.reported_length()};
  const bool stated =
      lengths.duration && reader.context().duration_estimation_method == AVFMT_DURATION_FROM_STREAM;
  lengths.expected = lengths.span = lengths.content = stated ? *lengths.duration : 0ns;
  if (format.has_sample_tables()) {
    lengths.content = std::min(lengths.span, content_of_samples(reader));
    return lengths;
  }
  if (stated && in_seconds(lengths.span) * min_bytes_per_second <= static_cast<double>(size)) {
    return lengths;
  }
  return reader.open_second_demuxer().and_then([&](const std::unique_ptr<Demuxer>& demuxer) {
    BitrateSampler sampler{*demuxer, format, size,
                           format.is_transport_stream() ? &lengths.widest_layouts : nullptr};
    return demuxer->find_stream_info().and_then([&] { return sampler.run(); }).map([&] {
      // The main demuxer reads a transport stream sequentially, so only this one can find the duration from
      // the file's end.
      lengths.duration = format.is_transport_stream() ? demuxer->duration() : lengths.duration;
      lengths.expected = stated ? lengths.expected : likeliest_length(reader, sampler, lengths.duration);
      lengths.untimed_frames = format.has(InputFormat::untimed) ? sampler.frames() : 0;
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

Time expected_length_of(const LengthEstimate& lengths, const MediaInfo& input) {
  if (!input.video || input.video->timed) {
    return lengths.expected;
  }
  const Seconds length{lengths.untimed_frames /
                       value_of(input.video->frame_rate.value_or(default_frame_rate))};
  return std::chrono::round<Time>(std::min<Seconds>(length, 100'000h));
}

std::optional<std::uint32_t> count_frames(ContainerReader& reader, const LengthEstimate& lengths) {
  constexpr std::uint32_t max_count = 150;
  constexpr Time max_length = 12s;
  constexpr Bytes max_size = mib(64);
  // Edits can play a frame more than once.
  const bool repeats = std::ranges::any_of(
      reader.streams(), [&](const AVStream* stream) { return reader.header_of(*stream).edits.size() > 1; });
  if (!reader.has_video() || lengths.content > max_length || Bytes{reader.bytes().size()} > max_size ||
      repeats) {
    return std::nullopt;
  }
  const Result<std::unique_ptr<Demuxer>> demuxer = reader.open_second_demuxer();
  const AvLog log;
  for (std::uint32_t frames = 0; demuxer && frames < max_count;) {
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

}  // namespace tidepool::pipeline
