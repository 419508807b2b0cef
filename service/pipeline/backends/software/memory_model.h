#pragma once

#include <span>
#include <string_view>
#include <vector>

#include <tidepool/pool/bytes.h>

#include "gst-plugin/support/lean_encoder.h"

namespace tidepool::pipeline::software {

inline constexpr double mebibyte = 1 << 20;

/// One part of a codec library's memory, in bytes as worked out from the library's source code.
struct Feature {
  std::string_view name;
  double bytes;
  /// This part grows with the number of frames that wait in an encoder.
  bool for_waiting_frames = false;
};

/// The parts of one codec's memory at one setting. The same model always has the same features, in the same
/// order.
struct Footprint {
  std::string_view model;
  std::vector<Feature> features;
};

struct Coefficient {
  std::string_view model;
  std::string_view feature;
  double weight;
};

/// The weights that `./dev fit` derived from measurements.
[[nodiscard]] std::span<const Coefficient> fitted_coefficients();

/// The weighted sum of the features. A feature without a fitted weight has a weight of one.
[[nodiscard]] Bytes predict(const Footprint& footprint);

/// What a decoder holds for a 4:2:0 stream, besides its pictures, which are in a pool. `codec` is a name as
/// in `VideoTrack`, and must outlive the result. `pictures` is the size of the stream's decoded picture
/// buffer.
[[nodiscard]] Footprint decoder_footprint(std::string_view codec, std::uint32_t width, std::uint32_t height,
                                          std::uint32_t bit_depth, std::uint32_t pictures,
                                          std::uint32_t threads, std::uint32_t smallest_block = 8);

/// Memory use rises for this many frames, until the lookahead and the references are full and every buffer
/// has been used once.
[[nodiscard]] std::uint32_t warm_up_frames(const codecs::EncoderChoices& chosen);

[[nodiscard]] Footprint encoder_footprint(const codecs::EncoderChoices& chosen);

/// The library's peak resident memory, including its copies of the frames.
[[nodiscard]] Bytes encoder_bytes(const codecs::EncoderChoices& chosen, bool huge_pages_everywhere);
/// Coded frames on their way out, which `encoder_bytes` leaves out. They matter only at a very high quality.
[[nodiscard]] Bytes coded_frame_bytes(const codecs::EncoderChoices& chosen);

/// The part of `encoder_bytes` that holds the frames waiting in the library, and its tables for each of them.
struct WaitingFrames {
  std::uint32_t count = 0;
  Bytes bytes;
};
[[nodiscard]] WaitingFrames waiting_frames(const codecs::EncoderChoices& chosen);

}  // namespace tidepool::pipeline::software
