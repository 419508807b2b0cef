#include "service/pipeline/tracks/loudness_meter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include <tidepool/pipeline/errors.h>

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include "service/pipeline/tracks/audio_gain.h"

namespace tidepool::pipeline {

Result<> LoudnessMeter::take(Packet packet) {
  if (const int skipped = std::exchange(priming_, 0);
      packet && skipped > 0 && side_data_of(*packet, AV_PKT_DATA_SKIP_SAMPLES).empty()) {
    std::array<char, 10> skip{};
    AV_WL32(skip.data(), skipped);
    add_side_data(*packet, AV_PKT_DATA_SKIP_SAMPLES, {skip.data(), skip.size()});
  }
  int status = decoder_ ? avcodec_send_packet(decoder_.get(), packet.get()) : AVERROR_DECODER_NOT_FOUND;
  Result<> measured;
  while (measured && status >= 0) {
    auto frame = allocated(av_frame_alloc());
    status = avcodec_receive_frame(decoder_.get(), frame.get());
    measured = status >= 0 ? measure(std::move(frame)) : Result<>{};
  }
  if (measured && status != AVERROR(EAGAIN) && status != AVERROR_EOF) {
    return fail(errc::transcode_failed, "the encoded audio cannot be measured: " + AvLog{}.explain(status));
  }
  if (measured && !packet && padding_) {
    // The padding is no part of the audio, so it must not count towards its loudness.
    const double lufs = loudness_.lufs;
    measured = measure(std::move(padding_));
    loudness_.lufs = lufs;
  }
  return measured;
}

Result<> LoudnessMeter::measure(AvOwned<AVFrame> frame) {
  if (!graph_) {
    auto made = codecs::FilterGraph::create_for_audio(
        *frame, {{"aresample", "osf=dbl"}, {"ebur128", "metadata=1:peak=true"}});
    if (!made) {
      return fail(std::move(made.error()));
    }
    graph_.emplace(std::move(*made));
    padding_ = silence_like(*frame, frame->sample_rate / 8);
  }
  frame->pts = std::exchange(samples_, samples_ + frame->nb_samples);
  auto measured =
      graph_->send(codecs::AvPtr<AVFrame>{frame.release()}).and_then([&] { return graph_->receive(); });
  for (; measured && *measured; measured = graph_->receive()) {
    read_meters(**measured);
  }
  return measured.map([](const codecs::AvPtr<AVFrame>& /*none*/) {});
}

/// The filter prints its figures in the program's locale, which is also how `strtod` reads them.
void LoudnessMeter::read_meters(const AVFrame& frame) {
  if (const AVDictionaryEntry* entry = av_dict_get(frame.metadata, "lavfi.r128.I", nullptr, 0)) {
    const double lufs = std::strtod(entry->value, nullptr);
    loudness_.lufs = std::isfinite(lufs) ? lufs : absolute_gate_lufs;
  }
  // The peaks are amplitudes with three decimals.
  constexpr double rounding = 0.0005;
  const AVDictionaryEntry* peak = nullptr;
  while ((peak = av_dict_get(frame.metadata, "lavfi.r128.true_peaks_ch", peak, AV_DICT_IGNORE_SUFFIX)) !=
         nullptr) {
    const double dbtp = 20 * std::log10(std::strtod(peak->value, nullptr) + rounding);
    loudness_.true_peak_dbtp =
        std::max(loudness_.true_peak_dbtp, std::isfinite(dbtp) ? dbtp : absolute_gate_lufs);
  }
}

}  // namespace tidepool::pipeline
