#pragma once

#include <optional>

#include "gst-plugin/support/filter_graph.h"
#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// A constant gain, and the true peak that a limiter then holds the audio to, if it needs one.
struct AudioGain {
  double gain_db = 0;
  std::optional<double> ceiling_dbtp;
};

/// Applies an `AudioGain` with libavfilter. Every sample comes out at the position at which it went in.
class GainFilter {
 public:
  /// The frames that are sent have the format of `model`. Those that are received have `samples`.
  [[nodiscard]] static Result<GainFilter> open(const AudioGain& gain, const AVFrame& model,
                                               AVSampleFormat samples);

  [[nodiscard]] Result<> send(AvOwned<AVFrame> frame);
  /// Ends the audio, so that the rest of it can be received.
  [[nodiscard]] Result<> end();
  /// Returns null if no frame is ready.
  [[nodiscard]] Result<AvOwned<AVFrame>> receive();

 private:
  GainFilter(codecs::FilterGraph graph, AvOwned<AVFrame> padding)
      : graph_(std::move(graph)), padding_(std::move(padding)) {}

  codecs::FilterGraph graph_;
  /// Silence that pushes the last samples out of the filters. It is null once it has been sent.
  AvOwned<AVFrame> padding_;
  std::int64_t sent_ = 0;
  std::int64_t received_ = 0;
};

/// A frame of silence with the format, rate and layout of `model`.
[[nodiscard]] AvOwned<AVFrame> silence_like(const AVFrame& model, int samples);

}  // namespace tidepool::pipeline
