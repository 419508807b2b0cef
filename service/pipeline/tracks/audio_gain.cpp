#include "service/pipeline/tracks/audio_gain.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace tidepool::pipeline {
namespace {

/// Writes a level as a fraction, because FFmpeg reads a decimal point by the program's locale.
std::string amplitude_option(double decibels) {
  return fmt::format("{:.0f}/1000000000", std::pow(10, decibels / 20) * 1e9);
}

std::vector<codecs::FilterGraph::AvFilterSpec> gain_filters(const AudioGain& gain, int rate,
                                                            AVSampleFormat samples) {
  const std::string output = fmt::format("osr={}:osf={}", rate, av_get_sample_fmt_name(samples));
  if (!gain.ceiling_dbtp) {
    return {{"volume", "volume=" + amplitude_option(gain.gain_db)}, {"aresample", output}};
  }
  // The limiter sees only samples, so the audio is oversampled to show it the peaks between them.
  const int oversampling = rate <= 48000 ? 4 : 2;
  return {{"volume", "volume=" + amplitude_option(gain.gain_db - *gain.ceiling_dbtp)},
          {"aresample", fmt::format("osr={}:osf=dbl", rate * oversampling)},
          {"alimiter",
           "limit=1:attack=5:release=50:level=0:latency=1:level_out=" + amplitude_option(*gain.ceiling_dbtp)},
          {"aresample", output}};
}

}  // namespace

AvOwned<AVFrame> silence_like(const AVFrame& model, int samples) {
  auto frame = allocated(av_frame_alloc());
  frame->format = model.format;
  frame->sample_rate = model.sample_rate;
  frame->nb_samples = samples;
  if (av_channel_layout_copy(&frame->ch_layout, &model.ch_layout) < 0 ||
      av_frame_get_buffer(frame.get(), 0) < 0) {
    throw std::bad_alloc{};
  }
  av_samples_set_silence(frame->extended_data, 0, samples, model.ch_layout.nb_channels,
                         static_cast<AVSampleFormat>(model.format));
  return frame;
}

Result<GainFilter> GainFilter::open(const AudioGain& gain, const AVFrame& model, AVSampleFormat samples) {
  return codecs::FilterGraph::create_for_audio(model, gain_filters(gain, model.sample_rate, samples))
      .map([&](codecs::FilterGraph graph) {
        return GainFilter{std::move(graph), silence_like(model, model.sample_rate / 40 + 128)};
      });
}

Result<> GainFilter::send(AvOwned<AVFrame> frame) {
  frame->pts = sent_;
  sent_ += frame->nb_samples;
  return graph_.send(codecs::AvPtr<AVFrame>{frame.release()});
}

Result<> GainFilter::end() {
  padding_->pts = sent_;
  return graph_.send(codecs::AvPtr<AVFrame>{padding_.release()});
}

Result<AvOwned<AVFrame>> GainFilter::receive() {
  if (received_ == sent_) {
    return nullptr;
  }
  return graph_.receive().map([&](codecs::AvPtr<AVFrame> frame) {
    if (frame) {
      frame->nb_samples = static_cast<int>(std::min<std::int64_t>(frame->nb_samples, sent_ - received_));
      received_ += frame->nb_samples;
    }
    return AvOwned<AVFrame>{frame.release()};
  });
}

}  // namespace tidepool::pipeline
