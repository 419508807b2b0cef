#pragma once

#include <optional>

#include "gst-plugin/support/filter_graph.h"
#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// EBU R128 leaves out whatever is no louder than this.
inline constexpr double absolute_gate_lufs = -70;

struct Loudness {
  /// The integrated loudness. It is `absolute_gate_lufs` for silence, and for audio shorter than 0.4 seconds.
  double lufs = absolute_gate_lufs;
  double true_peak_dbtp = absolute_gate_lufs;
};

/// Decodes an encoder's packets as a player would, and measures them with libavfilter's `ebur128`. The filter
/// logs a summary when it is freed, so destroy a meter under an `AvLog`.
class LoudnessMeter {
 public:
  explicit LoudnessMeter(const AVCodecParameters& codec)
      : decoder_(open_decoder(codec)), priming_(codec.initial_padding) {}

  /// A null packet ends the audio.
  [[nodiscard]] Result<> take(Packet packet);
  [[nodiscard]] const Loudness& loudness() const { return loudness_; }

 private:
  [[nodiscard]] Result<> measure(AvOwned<AVFrame> frame);
  void read_meters(const AVFrame& frame);

  AvOwned<AVCodecContext> decoder_;
  /// How many samples of the first packet only prime the decoder.
  int priming_;
  std::optional<codecs::FilterGraph> graph_;
  /// The filter reports once in 100 ms, so this silence follows the audio to bring out its last peaks.
  AvOwned<AVFrame> padding_;
  std::int64_t samples_ = 0;
  Loudness loudness_;
};

}  // namespace tidepool::pipeline
