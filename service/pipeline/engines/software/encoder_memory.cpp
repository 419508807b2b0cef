#include "service/pipeline/engines/software/encoder_memory.h"

#include <algorithm>
#include <cmath>

namespace tidepool::pipeline::software {
namespace {

using codecs::EncoderChoices;
using codecs::Library;
using codecs::RateMode;
using codecs::Speed;

constexpr double mebibyte = 1 << 20;
constexpr double huge_page = 2 * mebibyte;

double rounded_up(double value, double step) { return std::ceil(value / step) * step; }
double only_if(bool condition, double bytes) { return condition ? bytes : 0; }
double sample_bytes(const EncoderChoices& chosen) { return chosen.format.bit_depth > 8 ? 2 : 1; }

/// The samples of a plane that is rounded up to whole blocks and has a border.
double padded_area(const EncoderChoices& chosen, double block, double across, double down) {
  return (rounded_up(chosen.format.width, block) + across) * (rounded_up(chosen.format.height, block) + down);
}

/// x264 asks for a whole huge page where an allocation covers seven eighths of it.
double x264_allocation(double bytes) {
  return std::max(bytes, std::floor(bytes / huge_page + 0.125) * huge_page);
}

/// Each frame is one allocation, whose size follows from the settings.
Footprint x264(const EncoderChoices& chosen) {
  const double width = rounded_up(chosen.format.width, 16);
  const double height = rounded_up(chosen.format.height, 16);
  const double blocks = width * height / 256;
  const auto plane = [&](double columns, double rows) {
    return rounded_up(columns * sample_bytes(chosen) + 64 + 32 * sample_bytes(chosen), 64) * (rows + 64);
  };
  const double luma = plane(width, height);
  const double b_frames = chosen.b_frames;
  const bool ultrafast = chosen.speed == Speed::ultrafast;

  // Four planes of half the size, and the vectors and costs of every way to place the B-frames.
  const double analysis =
      4 * plane(width / 2, height / 2) +
      blocks * (8 * (b_frames > 0 ? 2 : 1) * (b_frames + 1) + 2 * std::pow(b_frames + 2, 2) + 12);
  const double input = x264_allocation(1.5 * luma + analysis);
  // Three planes for half-pixel motion, and for an exhaustive search two of sums.
  const double planes =
      (ultrafast ? 1.5 : 4.5) + (chosen.speed == Speed::placebo ? 4 / sample_bytes(chosen) : 0);
  const double reference = x264_allocation(planes * luma + blocks * (b_frames > 0 ? 142 : 74));
  const double references = std::max<double>(chosen.ref_frames, b_frames > 1 ? 4 : b_frames + 1);
  const double threads = chosen.frame_threads;
  return {"x264",
          {{"fixed", mebibyte},
           {"waiting frames", (chosen.delay() + 1) * input},
           {"reordered frames", (b_frames + 1) * input},
           {"lookahead thread", chosen.sync_lookahead * input},
           {"references", references * reference},
           {"frames being coded", threads * reference},
           {"weighted planes", only_if(!ultrafast, threads * luma)},
           {"thread tables", threads * blocks * 256},
           {"threads", threads * mebibyte}}};
}

Footprint x265(const EncoderChoices& chosen) {
  const double area = padded_area(chosen, 64, 192, 160);
  const double frame = 1.5 * area * sample_bytes(chosen);
  const double blocks = padded_area(chosen, 16, 0, 0) / 256;
  const double b_frames = chosen.b_frames;
  const double half_size = 4 * (chosen.format.width / 2.0 + 192) * (chosen.format.height / 2.0 + 160);
  const double waiting = chosen.lookahead + b_frames + chosen.frame_threads + 3;
  const double coded = std::max(chosen.ref_frames, 2U) + chosen.frame_threads + 3;
  return {"x265",
          {{"fixed", mebibyte},
           {"waiting frames", waiting * (frame + half_size * sample_bytes(chosen))},
           {"lookahead tables", waiting * blocks * (2 * std::pow(b_frames + 2, 2) + 24 * (b_frames + 2))},
           {"references", coded * frame},
           {"reference tables", coded * area * 5},
           {"frames being coded", chosen.frame_threads * frame},
           {"threads", chosen.threads * mebibyte}}};
}

Footprint svt_av1(const EncoderChoices& chosen) {
  const double area = padded_area(chosen, 64, 136, 136);
  // It keeps the two low bits of 10-bit input packed.
  const double frame = 1.5 * area * (chosen.format.bit_depth > 8 ? 1.25 : 1);
  const bool low_delay = chosen.mode == RateMode::cbr;
  // It takes more groups in hand, and codes more pictures at once, in steps of its thread count.
  const std::uint32_t threads = chosen.threads;
  const double more_groups = threads >= 48 ? 6 : std::max(0.0, std::floor(std::log2(threads / 3.0)));
  const double at_once = threads <= 2 ? threads : (threads < 6 ? 6 : std::min(16.0, 8 * (more_groups + 1)));
  const double waiting = chosen.delay() + more_groups * (codecs::av1_group_frames + 1);
  const double deep_area = area * sample_bytes(chosen);
  return {"svt-av1",
          {{"fixed", mebibyte},
           {"waiting frames", waiting * frame},
           {"waiting tables", waiting * area},
           {"waiting contexts", waiting * mebibyte},
           {"references", only_if(!low_delay, deep_area)},
           {"picture tables", area},
           {"pictures being coded", at_once * deep_area},
           {"threads", threads * mebibyte}}};
}

Footprint vpx_vp9(const EncoderChoices& chosen) {
  const double frame = 1.5 * padded_area(chosen, 8, 320, 320) * sample_bytes(chosen);
  const double area = padded_area(chosen, 64, 0, 0);
  const bool real_time = chosen.speed <= Speed::superfast;
  return {"vp9",
          {{"fixed", mebibyte},
           {"waiting frames", chosen.lookahead * frame},
           {"references", frame},
           {"alternate references", only_if(chosen.lookahead > 0, frame)},
           {"picture tables", area},
           {"search tables", only_if(!real_time, area)},
           {"threads", chosen.threads * mebibyte}}};
}

}  // namespace

Footprint encoder_footprint(const EncoderChoices& chosen) {
  switch (chosen.library) {
    case Library::x264:
      return x264(chosen);
    case Library::x265:
      return x265(chosen);
    case Library::svt_av1:
      return svt_av1(chosen);
    default:
      return vpx_vp9(chosen);
  }
}

Bytes encoder_bytes(const EncoderChoices& chosen) { return predict(encoder_footprint(chosen)); }

}  // namespace tidepool::pipeline::software
