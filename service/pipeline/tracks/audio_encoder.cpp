#include "service/pipeline/tracks/audio_encoder.h"

#include <algorithm>

#include <fmt/core.h>
extern "C" {
#include <libavutil/opt.h>
}

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

// Less than anyone notices against the picture, and more than containers round times by.
constexpr Time tolerance = 40ms;
// Beyond these it is the clock that has jumped.
constexpr Time longest_overlap = 1s;
constexpr Time longest_gap = 1h;

/// The source's own layout comes first, and the usual ones for that many channels stand in for it.
std::vector<std::string> layouts_for(const AudioTrack& source, const EffectiveAudio& settings) {
  std::vector<std::string> layouts;
  // Browsers take 5.1 only with its surround channels at the back.
  if (settings.channels == source.channels && source.channels != 1 && source.channels != 2 &&
      !source.channel_layout.ends_with("(side)")) {
    layouts.push_back(source.channel_layout);
  }
  layouts.insert(layouts.end(), {fmt::format("{}c", settings.channels), "3.0", "quad"});
  return layouts;
}

AvOwned<AVCodecContext> open_encoder(const EffectiveAudio& settings, const std::string& layout) {
  const bool opus = settings.codec == AudioCodec::opus;
  const AVCodec* codec = avcodec_find_encoder_by_name(opus ? "libopus" : "aac");
  auto encoder = allocated(avcodec_alloc_context3(codec));
  encoder->sample_fmt = opus ? AV_SAMPLE_FMT_FLT : AV_SAMPLE_FMT_FLTP;
  encoder->sample_rate = static_cast<int>(settings.sample_rate);
  encoder->time_base = {1, encoder->sample_rate};
  encoder->bit_rate = std::int64_t{*settings.bitrate_kbps} * 1000;
  encoder->flags |= AV_CODEC_FLAG_GLOBAL_HEADER;
  const bool fits = av_channel_layout_from_string(&encoder->ch_layout, layout.c_str()) == 0 &&
                    encoder->ch_layout.order == AV_CHANNEL_ORDER_NATIVE &&
                    std::cmp_equal(encoder->ch_layout.nb_channels, settings.channels);
  return fits && avcodec_open2(encoder.get(), codec, nullptr) == 0 ? std::move(encoder) : nullptr;
}

Result<> checked(int status, const char* doing) {
  return status >= 0 ? Result<>{}
                     : fail(status == AVERROR(ENOMEM) ? errc::out_of_memory : errc::transcode_failed,
                            fmt::format("the sound cannot be {}: {}", doing, AvLog{}.explain(status)));
}

bool same_format(const AVFrame& a, const AVFrame& b) {
  return a.format == b.format && a.sample_rate == b.sample_rate &&
         av_channel_layout_compare(&a.ch_layout, &b.ch_layout) == 0;
}

/// For channels of which nothing is known: they are dealt out in turn.
void set_even_mix(SwrContext* resampler, int from, int to) {
  std::vector<double> matrix(static_cast<std::size_t>(from) * to);
  const int rounds = (from + to - 1) / to;
  for (int channel = 0; channel < from; ++channel) {
    matrix[static_cast<std::size_t>(channel % to) * from + channel] = 1.0 / rounds;
  }
  swr_set_matrix(resampler, matrix.data(), from);
}

Result<AvOwned<SwrContext>> open_resampler(const AVFrame& from, AVCodecContext& to) {
  AVChannelLayout layout = from.ch_layout;
  if (layout.order != AV_CHANNEL_ORDER_NATIVE && layout.nb_channels == to.ch_layout.nb_channels) {
    layout = to.ch_layout;
  } else if (layout.order != AV_CHANNEL_ORDER_NATIVE) {
    av_channel_layout_default(&layout, layout.nb_channels);
  }
  SwrContext* made = nullptr;
  swr_alloc_set_opts2(&made, &to.ch_layout, to.sample_fmt, to.sample_rate, &layout,
                      static_cast<AVSampleFormat>(from.format), from.sample_rate, 0, nullptr);
  auto resampler = allocated(made);
  // So that a mix cannot clip.
  av_opt_set_double(made, "rematrix_maxval", 1, 0);
  if (layout.order != AV_CHANNEL_ORDER_NATIVE) {
    set_even_mix(made, layout.nb_channels, to.ch_layout.nb_channels);
  }
  return checked(swr_init(made), "mixed").map([&] { return std::move(resampler); });
}

}  // namespace

Result<AudioEncoder> AudioEncoder::open(const AudioTrack& source, const EffectiveAudio& settings,
                                        const Route& route, std::stop_token stop) {
  for (const std::string& layout : layouts_for(source, settings)) {
    if (auto encoder = open_encoder(settings, layout)) {
      OutputTrack track = route.new_track(source.language);
      return checked(avcodec_parameters_from_context(track.codec.get(), encoder.get()), "described").map([&] {
        return AudioEncoder{std::move(encoder), route.writer.add(std::move(track)), route, std::move(stop)};
      });
    }
  }
  return fail(errc::unsupported_setting,
              fmt::format("{} does not take {} channels at {} Hz and {} kbit/s", name_of(settings.codec),
                          settings.channels, settings.sample_rate, *settings.bitrate_kbps),
              output_field("audio"));
}

AudioEncoder::AudioEncoder(AvOwned<AVCodecContext> encoder, Writer::Port port, const Route& route,
                           std::stop_token stop)
    : encoder_(std::move(encoder)),
      port_(port),
      stop_(std::move(stop)),
      padded_(route.container.is_hls()),
      waiting_(allocated(
          av_audio_fifo_alloc(encoder_->sample_fmt, encoder_->ch_layout.nb_channels, encoder_->frame_size))),
      from_(sample_at(route.window.from)),
      until_(sample_at(route.window.until)) {}

std::int64_t AudioEncoder::sample_at(Time time) const {
  return av_rescale_q(time.count(), nanosecond, encoder_->time_base);
}

AvOwned<AVFrame> AudioEncoder::new_frame(int samples) const {
  auto frame = allocated(av_frame_alloc());
  frame->format = encoder_->sample_fmt;
  frame->ch_layout = encoder_->ch_layout;
  frame->sample_rate = encoder_->sample_rate;
  frame->nb_samples = std::max(samples, 1);
  return av_frame_get_buffer(frame.get(), 0) == 0 ? std::move(frame) : throw std::bad_alloc{};
}

Result<> AudioEncoder::take(const AVFrame& frame, std::optional<Time> time) {
  Result<> ready;
  if (!format_ || !same_format(*format_, frame)) {
    ready = resample(nullptr)
                .and_then([&] { return open_resampler(frame, *encoder_); })
                .map([&](AvOwned<SwrContext> resampler) {
                  resampler_ = std::move(resampler);
                  format_ = allocated(av_frame_clone(&frame));
                });
  }
  return ready.and_then([&] { return time || !next_ ? keep_in_step(time.value_or(0ns)) : Result<>{}; })
      .and_then([&] { return resample(&frame); });
}

Result<> AudioEncoder::keep_in_step(Time time) {
  const std::int64_t due = sample_at(time) + offset_ - swr_get_delay(resampler_.get(), encoder_->sample_rate);
  const std::int64_t start = std::max<std::int64_t>(from_, 0);
  next_ = next_.value_or(padded_ && due > start + sample_at(tolerance) ? start : due);
  const std::int64_t gap = due - *next_;
  surplus_ = 0;
  if (gap < -sample_at(longest_overlap) || gap > sample_at(longest_gap)) {
    offset_ -= gap;
  } else if (gap < -sample_at(tolerance)) {
    surplus_ = -gap;
  } else if (gap > sample_at(tolerance)) {
    return add_silence(due);
  }
  return {};
}

Result<> AudioEncoder::add_silence(std::int64_t until) {
  const auto silence = new_frame(encoder_->frame_size);
  av_samples_set_silence(silence->extended_data, 0, silence->nb_samples, encoder_->ch_layout.nb_channels,
                         encoder_->sample_fmt);
  surplus_ = 0;
  Result<> added;
  while (added && *next_ < until) {
    silence->nb_samples = static_cast<int>(std::min<std::int64_t>(until - *next_, encoder_->frame_size));
    added = stop_.stop_requested() ? fail(errc::cancelled, "cancelled") : append(*silence);
  }
  return added;
}

Result<> AudioEncoder::resample(const AVFrame* frame) {
  if (!resampler_) {
    return {};
  }
  const int given = frame == nullptr ? 0 : frame->nb_samples;
  const auto samples = new_frame(swr_get_out_samples(resampler_.get(), given));
  // This only adds a const that C++ cannot add by itself.
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
  const auto** planes = frame == nullptr ? nullptr : const_cast<const std::uint8_t**>(frame->extended_data);
  samples->nb_samples =
      swr_convert(resampler_.get(), samples->extended_data, samples->nb_samples, planes, given);
  return checked(samples->nb_samples, "resampled").and_then([&] { return append(*samples); });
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
  const bool planar = av_sample_fmt_is_planar(encoder_->sample_fmt) != 0;
  const int channels = encoder_->ch_layout.nb_channels;
  std::vector<void*> planes(planar ? channels : 1);
  for (std::size_t plane = 0; plane < planes.size(); ++plane) {
    planes[plane] = samples.extended_data[plane] +
                    (first - start) * av_get_bytes_per_sample(encoder_->sample_fmt) * (planar ? 1 : channels);
  }
  return checked(av_audio_fifo_write(waiting_.get(), planes.data(), static_cast<int>(count)), "stored")
      .and_then([&] { return encode_waiting(encoder_->frame_size); });
}

Result<> AudioEncoder::encode_waiting(int at_least) {
  Result<> encoded;
  while (encoded && av_audio_fifo_size(waiting_.get()) >= at_least) {
    const auto frame = new_frame(std::min(av_audio_fifo_size(waiting_.get()), encoder_->frame_size));
    av_audio_fifo_read(waiting_.get(), reinterpret_cast<void**>(frame->extended_data), frame->nb_samples);
    frame->pts = std::exchange(*next_encoded_, *next_encoded_ + frame->nb_samples);
    encoded = encode(frame.get());
  }
  return encoded;
}

Result<> AudioEncoder::encode(const AVFrame* frame) {
  Result<> sent = checked(avcodec_send_frame(encoder_.get(), frame), "encoded");
  while (sent) {
    Packet packet = allocated(av_packet_alloc());
    const int status = avcodec_receive_packet(encoder_.get(), packet.get());
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) {
      break;
    }
    av_packet_rescale_ts(packet.get(), encoder_->time_base, nanosecond);
    sent = checked(status, "encoded").and_then([&] { return port_.write(std::move(packet)); });
  }
  return sent;
}

Result<> AudioEncoder::finish(Time input_end) {
  const std::int64_t end = std::min(sample_at(input_end), until_);
  return resample(nullptr)
      .and_then([&] {
        return padded_ && next_ && end > *next_ + sample_at(tolerance) ? add_silence(end) : Result<>{};
      })
      .and_then([&] { return encode_waiting(1); })
      .and_then([&] { return encode(nullptr); })
      .and_then([&] { return port_.end(); });
}

}  // namespace tidepool::pipeline
