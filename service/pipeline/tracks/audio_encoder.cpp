#include "service/pipeline/tracks/audio_encoder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>

#include <fmt/format.h>

#include "service/pipeline/tracks/jitter_filter.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr Time tolerance = JitterFilter::tolerance;
// A longer overlap is treated as a timestamp jump, and no samples are cut.
constexpr Time max_overlap = 1s;
// After this many frames of silence, an encoder has flushed all earlier audio and its packets are all alike.
constexpr std::int64_t settling_frames = 16;
// An unfilled gap still gets a packet this often, because MP4 cannot store a step of over six hours.
constexpr Time max_timestamp_step = 1h;

AvOwned<AVCodecContext> open_encoder(const AudioFormat& format) {
  const AVCodec* codec = avcodec_find_encoder_by_name(format.encoder.c_str());
  auto encoder = allocated(avcodec_alloc_context3(codec));
  encoder->sample_fmt = format.samples;
  encoder->bits_per_raw_sample = static_cast<int>(format.bits);
  encoder->sample_rate = static_cast<int>(format.sample_rate);
  encoder->time_base = {1, encoder->sample_rate};
  encoder->bit_rate = std::int64_t{format.bitrate_kbps} * 1000;
  encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  av_channel_layout_from_string(&encoder->ch_layout, format.layout.c_str());
  const int status = with_options(
      format.options, [&](AVDictionary** entries) { return avcodec_open2(encoder.get(), codec, entries); });
  return status == 0 ? std::move(encoder) : nullptr;
}

/// FFmpeg 9 labels 7.1 AAC as channel configuration 12, which does not fit in an ADTS header. Earlier
/// versions label the same stream as 7, so that is used.
void relabel_for_adts(AVCodecParameters& codec) {
  constexpr unsigned field = 0x78;
  if (codec.codec_id == AV_CODEC_ID_AAC && codec.extradata_size >= 2 &&
      (codec.extradata[1] & field) == 12U << 3U) {
    codec.extradata[1] = (codec.extradata[1] & ~field) | 7U << 3U;
  }
}

bool same_format(const AVFrame& a, const AVFrame& b) {
  return a.format == b.format && a.sample_rate == b.sample_rate &&
         av_channel_layout_compare(&a.ch_layout, &b.ch_layout) == 0;
}

constexpr double half_power = std::numbers::sqrt2 / 2;

/// libswresample mixes at most this many channels, and always writes a square matrix of this size.
constexpr int max_mixed = 64;
/// The weight of each input channel in each output channel, as `matrix[output][input]`.
using MixMatrix = std::array<std::array<double, max_mixed>, max_mixed>;

/// Scales all weights equally so that no output can exceed full scale.
void prevent_clipping(MixMatrix& matrix) {
  const auto add_size = [](double sum, double weight) { return sum + std::abs(weight); };
  double loudest = 1;
  for (const auto& weights : matrix) {
    loudest = std::max(loudest, std::accumulate(weights.begin(), weights.end(), 0.0, add_size));
  }
  for (double& weight : matrix | std::views::join) {
    weight /= loudest;
  }
}

/// libswresample drops the height and wide channels. This mixes such a channel into the front channel on its
/// side. FFmpeg's channel identifiers, such as `TFL` and `WR`, end in the letter of their side.
void mix_into_front(const AVChannelLayout& from, int channel, int outputs, MixMatrix& matrix) {
  std::array<char, 16> identifier{};
  av_channel_name(identifier.data(), identifier.size(), av_channel_layout_channel_from_index(&from, channel));
  const std::string_view name = identifier.data();
  const bool mixed = std::ranges::any_of(matrix, [&](const auto& weights) { return weights[channel] != 0; });
  if (mixed || name.starts_with("LFE")) {
    return;
  }
  matrix[0][channel] = name.ends_with('R') && outputs > 1 ? 0 : half_power;
  if (outputs > 1 && !name.ends_with('L')) {
    matrix[1][channel] = half_power;
  }
}

MixMatrix mix_for(const AVChannelLayout& from, const AVChannelLayout& to) {
  MixMatrix matrix{};
  // swr_build_matrix2() rejects layouts that are asymmetric or have no front channel.
  if (from.order != AV_CHANNEL_ORDER_NATIVE ||
      swr_build_matrix2(&from, &to, half_power, half_power, 0, INT_MAX, 1, matrix[0].data(), max_mixed,
                        AV_MATRIX_ENCODING_NONE, nullptr) < 0) {
    // The positions are unknown, so the input channels are assigned to the output channels in turn.
    matrix = {};
    for (int channel = 0; channel < from.nb_channels; ++channel) {
      matrix[channel % to.nb_channels][channel] = 1;
    }
    return matrix;
  }
  for (int channel = 0; channel < from.nb_channels; ++channel) {
    mix_into_front(from, channel, to.nb_channels, matrix);
  }
  return matrix;
}

/// Turns a negative FFmpeg status into the error "the audio cannot be `done`".
Result<> check_audio(int status, const char* done) {
  return status >= 0 ? Result<>{}
                     : fail(status == AVERROR(ENOMEM) ? errc::out_of_memory : errc::transcode_failed,
                            fmt::format("the audio cannot be {}: {}", done, AvLog{}.explain(status)));
}

/// Opens a resampler from a frame's format to an encoder's rate and layout, with `samples`. Every input
/// channel is mixed into the output, except the LFE channel if the output has none. The mix is scaled so that
/// it cannot clip.
Result<AvOwned<SwrContext>> open_resampler(const AVFrame& from, AVCodecContext& to, AVSampleFormat samples) {
  AVChannelLayout layout = from.ch_layout;
  if (layout.order != AV_CHANNEL_ORDER_NATIVE && layout.nb_channels == to.ch_layout.nb_channels) {
    layout = to.ch_layout;
  } else if (layout.order != AV_CHANNEL_ORDER_NATIVE) {
    av_channel_layout_default(&layout, layout.nb_channels);
  }
  SwrContext* made = nullptr;
  swr_alloc_set_opts2(&made, &to.ch_layout, samples, to.sample_rate, &layout,
                      static_cast<AVSampleFormat>(from.format), from.sample_rate, 0, nullptr);
  auto resampler = allocated(made);
  if (av_channel_layout_compare(&layout, &to.ch_layout) != 0 && layout.nb_channels <= max_mixed) {
    MixMatrix matrix = mix_for(layout, to.ch_layout);
    prevent_clipping(matrix);
    swr_set_matrix(made, matrix[0].data(), max_mixed);
  }
  return check_audio(swr_init(made), "mixed").map([&] { return std::move(resampler); });
}

}  // namespace

Result<AudioEncoder> AudioEncoder::open(const AudioFormat& format, const AudioTiming& timing,
                                        std::shared_ptr<const AudioGain> gain, const Connect& connect,
                                        std::stop_token stop) {
  auto encoder = open_encoder(format);
  if (!encoder) {
    return fail(errc::unsupported_setting,
                avcodec_find_encoder_by_name(format.encoder.c_str()) == nullptr
                    ? "libavcodec was built without the encoder " + format.encoder
                    : fmt::format("{} does not take {} at {} Hz and {} kbit/s", format.encoder, format.layout,
                                  format.sample_rate, format.bitrate_kbps),
                output_field("audio"));
  }
  auto codec = allocated(avcodec_parameters_alloc());
  return check_audio(avcodec_parameters_from_context(codec.get(), encoder.get()), "described").map([&] {
    return AudioEncoder{std::move(encoder), timing, std::move(gain), connect(std::move(codec)),
                        std::move(stop)};
  });
}

Result<AudioEncoder> AudioEncoder::open(const MediaInfo& input, const EffectiveAudio& settings,
                                        std::optional<std::uint32_t> max_channels, const TrackRoute& route,
                                        std::shared_ptr<const AudioGain> gain, std::stop_token stop) {
  const AudioTrack& source = input.audio[settings.track];
  const auto add_track = [&](AvOwned<AVCodecParameters> codec) -> PacketSink {
    OutputTrack track = route.new_track(source.language);
    track.codec = std::move(codec);
    if (route.container.is_muxed_by("adts") || route.container.is_muxed_by("mpegts")) {
      relabel_for_adts(*track.codec);
    }
    return [port = route.writer.add(std::move(track))](Packet packet) {
      return packet ? port.write(std::move(packet)) : port.end();
    };
  };
  return open(format_of(input, settings), AudioTiming::of(route), std::move(gain), add_track, std::move(stop))
      .map([&](AudioEncoder made) {
        made.track_ = settings.track;
        made.expected_channels_ = static_cast<int>(std::max(source.channels, settings.channels));
        made.keeps_all_channels_ = !max_channels || *max_channels > settings.channels;
        return made;
      });
}

AudioEncoder::AudioEncoder(AvOwned<AVCodecContext> encoder, const AudioTiming& timing,
                           std::shared_ptr<const AudioGain> gain, PacketSink sink, std::stop_token stop)
    : encoder_(std::move(encoder)),
      frame_size_(encoder_->frame_size > 0 ? encoder_->frame_size : pcm_frame_samples),
      sink_(std::move(sink)),
      stop_(std::move(stop)),
      timing_(timing),
      gain_(std::move(gain)),
      mixed_format_(gain_ ? AV_SAMPLE_FMT_FLT : encoder_->sample_fmt),
      waiting_(
          allocated(av_audio_fifo_alloc(encoder_->sample_fmt, encoder_->ch_layout.nb_channels, frame_size_))),
      from_(sample_at(timing.window.from)),
      until_(sample_at(timing.window.until)) {}

std::int64_t AudioEncoder::sample_at(Time time) const {
  return av_rescale_q(time.count(), nanosecond, encoder_->time_base);
}

AvOwned<AVFrame> AudioEncoder::new_frame(int samples, AVSampleFormat format) const {
  auto frame = allocated(av_frame_alloc());
  frame->format = format;
  frame->ch_layout = encoder_->ch_layout;
  frame->sample_rate = encoder_->sample_rate;
  frame->nb_samples = std::max(samples, 1);
  return av_frame_get_buffer(frame.get(), 0) == 0 ? std::move(frame) : throw std::bad_alloc{};
}

Result<> AudioEncoder::take(const AVFrame& frame, std::optional<Time> time) {
  Result<> ready;
  if (!format_ || !same_format(*format_, frame)) {
    ready = resample(nullptr)
                .and_then([&] { return open_resampler(frame, *encoder_, mixed_format_); })
                .map([&](AvOwned<SwrContext> resampler) {
                  resampler_ = std::move(resampler);
                  format_ = allocated(av_frame_clone(&frame));
                });
  }
  if (frame.ch_layout.nb_channels > expected_channels_ && keeps_all_channels_ && !warning_ &&
      next_ >= from_ && next_ < until_) {
    warning_ = Warning{
        warning::channels_reduced,
        fmt::format("audio track {} changes to {} channels at {:.1f} s, which are mixed down to the "
                    "{} that it began with",
                    track_, frame.ch_layout.nb_channels, static_cast<double>(*next_) / encoder_->sample_rate,
                    encoder_->ch_layout.nb_channels)};
  }
  return ready.and_then([&] { return time || !next_ ? sync_to(time.value_or(0ns)) : Result<>{}; })
      .and_then([&] { return resample(&frame); });
}

Result<> AudioEncoder::sync_to(Time time) {
  const std::int64_t due = sample_at(time) + offset_ - swr_get_delay(resampler_.get(), encoder_->sample_rate);
  const std::int64_t start = std::max<std::int64_t>(from_, 0);
  next_ = next_.value_or(timing_.padded && due > start + sample_at(tolerance) ? start : due);
  const std::int64_t gap = due - *next_;
  surplus_ = 0;
  if (gap < -sample_at(max_overlap)) {
    offset_ -= gap;
  } else if (gap < 0) {
    surplus_ = -gap;
  } else if (gap > 0) {
    return add_silence(due);
  }
  return {};
}

Result<> AudioEncoder::add_silence(std::int64_t until) {
  // Silence outside the trim window is skipped, not encoded.
  const std::int64_t end = std::min(until, until_);
  next_ = std::max(*next_, std::min(end, from_));
  const std::int64_t frame = frame_size_;
  Result<> added = encode_silence(std::min(end, *next_ + settling_frames * frame));
  if (added && end - *next_ >= frame) {
    added = repeat_silence((end - *next_) / frame);
  }
  return added.and_then([&] { return encode_silence(end); }).map([&] { next_ = std::max(*next_, until); });
}

/// Writes `frames` copies of the encoder's last packet, which is much faster than encoding that much silence.
Result<> AudioEncoder::repeat_silence(std::int64_t frames) {
  const std::int64_t frame = frame_size_;
  const bool filled = repeated_ + frames * frame <= sample_at(timing_.most_silence);
  repeated_ += filled ? frames * frame : 0;
  // FLAC's frames are numbered, so they cannot be repeated.
  if (filled && encoder_->codec_id == AV_CODEC_ID_FLAC) {
    return encode_silence(*next_ + frames * frame);
  }
  const std::int64_t step = filled ? 1 : sample_at(max_timestamp_step) / frame;
  Result<> written;
  for (std::int64_t index = 0; index < frames && written; index += step) {
    Packet packet = allocated(av_packet_clone(last_packet_.get()));
    packet->pts = packet->dts = last_packet_->pts + (index + 1) * frame;
    written = stop_.stop_requested() ? fail(errc::cancelled, "cancelled") : write(std::move(packet));
  }
  skipped_ += frames * frame;
  *next_ += frames * frame;
  return written;
}

Result<> AudioEncoder::write(Packet packet) const {
  packet->pts += skipped_;
  packet->dts += skipped_;
  av_packet_rescale_ts(packet.get(), encoder_->time_base, nanosecond);
  return sink_(std::move(packet));
}

Result<> AudioEncoder::encode_silence(std::int64_t until) {
  const auto silence = silence_like(*new_frame(1, mixed_format_), frame_size_);
  surplus_ = 0;
  Result<> added;
  while (added && *next_ < until) {
    silence->nb_samples = static_cast<int>(std::min<std::int64_t>(until - *next_, frame_size_));
    added = stop_.stop_requested() ? fail(errc::cancelled, "cancelled") : append(*silence);
  }
  return added;
}

Result<> AudioEncoder::resample(const AVFrame* frame) {
  if (!resampler_) {
    return {};
  }
  const int given = frame == nullptr ? 0 : frame->nb_samples;
  const auto samples = new_frame(swr_get_out_samples(resampler_.get(), given), mixed_format_);
  // The cast only adds a const that C++ does not add implicitly.
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  const auto** planes = frame == nullptr ? nullptr : const_cast<const std::uint8_t**>(frame->extended_data);
  samples->nb_samples =
      swr_convert(resampler_.get(), samples->extended_data, samples->nb_samples, planes, given);
  return check_audio(samples->nb_samples, "resampled").and_then([&] { return append(*samples); });
}

Result<> AudioEncoder::append(const AVFrame& samples) {
  const std::int64_t cut = std::min<std::int64_t>(surplus_, samples.nb_samples);
  surplus_ -= cut;
  const std::int64_t start = *next_ - cut;
  const std::int64_t first = std::max(*next_, from_);
  next_ = start + samples.nb_samples;
  const std::int64_t count = std::min(*next_, until_) - first;
  if (count <= 0) {
    return {};
  }
  next_encoded_ = next_encoded_.value_or(first);
  auto kept = new_frame(static_cast<int>(count), mixed_format_);
  av_samples_copy(kept->extended_data, samples.extended_data, 0, static_cast<int>(first - start),
                  kept->nb_samples, kept->ch_layout.nb_channels, mixed_format_);
  return gain_ ? amplify(std::move(kept)) : store(*kept);
}

Result<> AudioEncoder::amplify(AvOwned<AVFrame> samples) {
  if (!gain_filter_) {
    auto opened = GainFilter::open(*gain_, *samples, encoder_->sample_fmt);
    if (!opened) {
      return fail(std::move(opened.error()));
    }
    gain_filter_.emplace(std::move(*opened));
  }
  const auto receive = [&] { return gain_filter_->receive(); };
  auto amplified = (samples ? gain_filter_->send(std::move(samples)) : gain_filter_->end()).and_then(receive);
  while (amplified && *amplified) {
    amplified = store(**amplified).and_then(receive);
  }
  return amplified.map([](const AvOwned<AVFrame>& /*none*/) {});
}

Result<> AudioEncoder::store(const AVFrame& samples) {
  const int stored = av_audio_fifo_write(waiting_.get(), reinterpret_cast<void**>(samples.extended_data),
                                         samples.nb_samples);
  return check_audio(stored, "stored").and_then([&] { return encode_waiting(frame_size_); });
}

/// AC-3's encoder delays the audio but cannot be drained, so silence has to push the last samples out.
Result<> AudioEncoder::push_out_delay() {
  const bool drains = (encoder_->codec->capabilities & AV_CODEC_CAP_DELAY) != 0;
  if (drains || encoder_->initial_padding == 0 || !next_encoded_) {
    return {};
  }
  return store(*silence_like(*new_frame(1, encoder_->sample_fmt), encoder_->initial_padding));
}

Result<> AudioEncoder::encode_waiting(int at_least) {
  Result<> encoded;
  while (encoded && av_audio_fifo_size(waiting_.get()) >= at_least) {
    const auto frame =
        new_frame(std::min(av_audio_fifo_size(waiting_.get()), frame_size_), encoder_->sample_fmt);
    av_audio_fifo_read(waiting_.get(), reinterpret_cast<void**>(frame->extended_data), frame->nb_samples);
    frame->pts = std::exchange(*next_encoded_, *next_encoded_ + frame->nb_samples);
    encoded = encode(frame.get());
  }
  return encoded;
}

Result<> AudioEncoder::encode(const AVFrame* frame) {
  Result<> sent = check_audio(avcodec_send_frame(encoder_.get(), frame), "encoded");
  while (sent) {
    Packet packet = allocated(av_packet_alloc());
    const int status = avcodec_receive_packet(encoder_.get(), packet.get());
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) {
      break;
    }
    sent = check_audio(status, "encoded").and_then([&] {
      last_packet_ = allocated(av_packet_clone(packet.get()));
      return write(std::move(packet));
    });
  }
  return sent;
}

Result<> AudioEncoder::finish(Time input_end) {
  const std::int64_t end = std::min(sample_at(input_end), until_);
  return resample(nullptr)
      .and_then([&] {
        return timing_.padded && next_ && end > *next_ + sample_at(tolerance) ? add_silence(end) : Result<>{};
      })
      .and_then([&] { return gain_filter_ ? amplify(nullptr) : Result<>{}; })
      .and_then([&] { return push_out_delay(); })
      .and_then([&] { return encode_waiting(1); })
      .and_then([&] { return encode(nullptr); })
      .and_then([&] { return sink_(nullptr); });
}

}  // namespace tidepool::pipeline
