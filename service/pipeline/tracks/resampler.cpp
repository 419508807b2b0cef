#include "service/pipeline/tracks/resampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include <fmt/format.h>
#include <tidepool/pipeline/errors.h>

namespace tidepool::pipeline {
namespace {

constexpr double half_power = std::numbers::sqrt2 / 2;

/// The weight of each input channel in each output channel.
class MixMatrix {
 public:
  /// libswresample supports at most this many channels, and always writes a square matrix of this size.
  static constexpr int side = 64;

  MixMatrix(int from, int to) : from_(from), to_(to), weights_(std::size_t{side} * side) {}

  [[nodiscard]] double* data() { return weights_.data(); }
  [[nodiscard]] double& at(int output, int input) {
    return weights_[static_cast<std::size_t>(output) * side + input];
  }

  [[nodiscard]] bool uses(int input) {
    double sum = 0;
    for (int output = 0; output < to_; ++output) {
      sum += std::abs(at(output, input));
    }
    return sum > 0;
  }

  /// Scales all weights equally so that no output can exceed full scale.
  void limit() {
    double loudest = 1;
    for (int output = 0; output < to_; ++output) {
      loudest = std::max(loudest,
                         std::accumulate(&at(output, 0), &at(output, 0) + from_, 0.0,
                                         [](double sum, double weight) { return sum + std::abs(weight); }));
    }
    for (double& weight : weights_) {
      weight /= loudest;
    }
  }

 private:
  int from_;
  int to_;
  std::vector<double> weights_;
};

/// Assigns input channels with unknown positions to the output channels in turn.
MixMatrix round_robin_matrix(int from, int to) {
  MixMatrix matrix{from, to};
  for (int channel = 0; channel < from; ++channel) {
    matrix.at(channel % to, channel) = 1;
  }
  return matrix;
}

/// libswresample drops the height and wide channels. This mixes such a channel into the front channel on its
/// side. FFmpeg's channel identifiers, such as `TFL` and `WR`, end in the letter of their side.
void mix_into_front(const AVChannelLayout& from, int channel, int outputs, MixMatrix& matrix) {
  std::array<char, 16> identifier{};
  av_channel_name(identifier.data(), identifier.size(), av_channel_layout_channel_from_index(&from, channel));
  const std::string_view name = identifier.data();
  if (matrix.uses(channel) || name.starts_with("LFE")) {
    return;
  }
  matrix.at(0, channel) = name.ends_with('R') && outputs > 1 ? 0 : half_power;
  if (outputs > 1 && !name.ends_with('L')) {
    matrix.at(1, channel) = half_power;
  }
}

MixMatrix mix_for(const AVChannelLayout& from, const AVChannelLayout& to) {
  MixMatrix matrix{from.nb_channels, to.nb_channels};
  // swr_build_matrix2() rejects layouts that are asymmetric or have no front channel.
  if (from.order != AV_CHANNEL_ORDER_NATIVE ||
      swr_build_matrix2(&from, &to, half_power, half_power, 0, INT_MAX, 1, matrix.data(), MixMatrix::side,
                        AV_MATRIX_ENCODING_NONE, nullptr) < 0) {
    return round_robin_matrix(from.nb_channels, to.nb_channels);
  }
  for (int channel = 0; channel < from.nb_channels; ++channel) {
    mix_into_front(from, channel, to.nb_channels, matrix);
  }
  return matrix;
}

}  // namespace

Result<> check_audio(int status, const char* done) {
  return status >= 0 ? Result<>{}
                     : fail(status == AVERROR(ENOMEM) ? errc::out_of_memory : errc::transcode_failed,
                            fmt::format("the audio cannot be {}: {}", done, AvLog{}.explain(status)));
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
  if (av_channel_layout_compare(&layout, &to.ch_layout) != 0 && layout.nb_channels <= MixMatrix::side) {
    MixMatrix matrix = mix_for(layout, to.ch_layout);
    matrix.limit();
    swr_set_matrix(made, matrix.data(), MixMatrix::side);
  }
  return check_audio(swr_init(made), "mixed").map([&] { return std::move(resampler); });
}

}  // namespace tidepool::pipeline
